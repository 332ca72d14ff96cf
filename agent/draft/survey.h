/* survey.h: the kinds of event that a draft could read, from schemas or from traces. It keeps no
 * value of a field, only hashes and verdicts. */
#ifndef DRAFT_SURVEY_H
#define DRAFT_SURVEY_H

#include "base/arena.h"
#include "base/map.h"
#include "draft/words.h"
#include "feed/feed.h"
#include "schema/catalog.h"

enum { SURVEY_MAX_KINDS = 8192, SURVEY_MAX_FIELDS = 48, SURVEY_MAX_VALUES = 12 };

struct survey_provider {
    struct guid guid;
    const char *name; /* NULL if it is not known. */
    bool is_kernel_class;
    bool refuses_names; /* It has schemas, so a pack cannot select its events by name. */
    size_t index;
};

struct survey_field {
    const struct schema_field *schema;
    /* Every version has it with one type, and every event that was seen had it. */
    bool is_usable;
    bool has_odd_text;  /* Some value was not a plain word; see labels.h. */
    size_t value_count; /* Distinct ones, up to one more than SURVEY_MAX_VALUES. */
    uint64_t hashes[SURVEY_MAX_VALUES];
};

/* The events of one id, or of one TraceLogging name and opcode. */
struct survey_kind {
    const struct survey_provider *provider;
    const char *name; /* "" if it is not known. */
    uint16_t id;
    uint16_t task;
    uint8_t opcode;
    uint8_t level;    /* The most verbose. */
    bool is_named;    /* It is selected by name, */
    bool shares_name; /* which another opcode has too. */
    bool is_builtin;
    uint64_t keywords; /* Few bits that admit all its events. */
    uint64_t count;
    struct survey_field *fields;
    size_t field_count;

    const struct schema *last_schema;
    struct pair *pairs; /* Those that it may start or stop; see pairs.h. */
    bool is_taken;      /* By a span. */
};

struct survey {
    struct catalog *catalog;
    struct catalog *builtin; /* What `check` knows when it is given nothing. */
    struct map providers;    /* struct guid -> struct survey_provider */
    struct map kinds;        /* Of struct survey_kind, in the order met. */
    bool has_events;         /* It was made from traces. */
    uint64_t unlisted;       /* Events or schemas of kinds that found no room. */

    struct arena arena;
    struct hash_key hash_key;
    struct decoder *decoder;
    bool has_failed;
};

/* Borrows the catalog. Call survey_deinit also after a failure. */
bool survey_init(struct survey *survey, struct catalog *catalog, struct error *err);

/* Accepts a zeroed one. */
void survey_deinit(struct survey *survey);

/* Only added providers are surveyed. Borrows `name`. */
bool survey_add_provider(struct survey *survey, const struct guid *guid, const char *name,
                         struct error *err);

bool survey_read_schemas(struct survey *survey, struct error *err);

/* Reads the feed's events again from their start. The catalog has been shown them before. */
bool survey_read_events(struct survey *survey, const struct feed *feed, struct error *err);

/* One event, with a hash of each of its kind's fields, or 0 where it lacks one. */
struct survey_sample {
    const struct event *event;
    struct survey_kind *kind;
    uint64_t hashes[SURVEY_MAX_FIELDS];
    uint64_t odd_texts; /* A bit for each field. */
};

/* Another pass over the events of the surveyed kinds. */
bool survey_visit_events(struct survey *survey, const struct feed *feed,
                         void (*visit)(void *context, const struct survey_sample *sample),
                         void *context, struct error *err);

/* The usable field of that name, or NULL. */
const struct survey_field *survey_find_field(const struct survey_kind *kind, const char *name);

#endif
