/* outline.h: what a draft will hold, and the name of each part. */
#ifndef DRAFT_OUTLINE_H
#define DRAFT_OUTLINE_H

#include "draft/pairs.h"

enum { OUTLINE_MAX_LABELS = 3, OUTLINE_MAX_LIMIT = 100 };

struct outline_provider {
    const struct survey_provider *provider;
    struct words alias;
    bool is_known_by_name; /* Otherwise a pack must give its GUID. */
    bool needs_settings;   /* Some event has no built-in schema to derive them from. */
    uint8_t level;
    uint64_t any;
    size_t event_count;
};

struct outline_map {
    const struct schema_map *map;
    struct words name;
};

struct outline_label {
    const struct survey_kind *kind;
    const struct survey_field *field;
    const struct outline_map *map; /* NULL if the value stands for itself. */
    struct words name;
};

/* A span with its histogram, or a metric of one event. */
struct outline_item {
    const struct outline_provider *provider;
    const struct pair *pair;             /* NULL for an event. */
    const struct survey_kind *kind;      /* The event, or the span's start. */
    const struct survey_field *duration; /* Of an event that tells its own; else NULL. */
    struct words name;
    struct outline_label labels[OUTLINE_MAX_LABELS];
    size_t label_count;
};

struct outline {
    struct words pack;
    struct outline_provider *providers;
    size_t provider_count;
    struct outline_item *items; /* The spans come first. */
    size_t item_count;
    size_t span_count;
    struct outline_map *maps;
    size_t map_count;
    size_t pairs_left_out;
    size_t events_left_out;
    bool has_events; /* It was made from traces. */
};

/* Takes up to `limit` pairs and as many events, from a survey that is not empty. `name` is any
 * text, or NULL for that of the first provider. The result lives in the survey's arena. */
bool outline_make(struct outline *outline, struct survey *survey, const struct pairs *pairs,
                  const char *name, size_t limit, struct error *err);

#endif
