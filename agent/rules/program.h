/* program.h: packs in compiled form, as the loader builds them and the engine reads them. Nothing
 * here changes once loading is over; the engine keeps its state in arrays under each `index`. */
#ifndef RULES_PROGRAM_H
#define RULES_PROGRAM_H

#include "aggregate/metric.h"
#include "aggregate/span_batch.h"
#include "aggregate/span_store.h"
#include "aggregate/table.h"
#include "event/subscription.h"
#include "rules/expr.h"
#include "rules/ruleset.h"

enum {
    RULE_MAX_FIELDS = 32,
    RULE_MAX_KEY_PARTS = 8,
    RULE_MAX_SELECTORS = 256,
    PACK_MAX_DEFINITIONS = 256, /* In each section. */
    PARAM_MAX_ITEMS = 256,
    PROVIDER_MAX_PIDS = 64,
};

/* Named places for values: a table's columns, a span's variables, the parts of a key, labels. */
struct slots {
    const char *names[CELLS_MAX_VALUES];
    enum type types[CELLS_MAX_VALUES];
    size_t count;
};

struct param {
    const char *name;
    const struct node *node; /* The default, or what overrides it. */
    struct value value;      /* Of a list, only the type counts: that of its items. */
    bool is_list;
    const struct value *items;
    size_t item_count;
};

struct constant_map {
    const char *name;
    struct constant_pair {
        struct value key;
        struct value value;
    } * pairs; /* Sorted by key. */
    size_t count;
    enum type key_type;
    enum type value_type;
};

struct provider {
    const char *alias;
    const char *name;
    struct guid guid;
    bool is_guessed; /* The GUID is the hash of a name that no schema knows. */
    bool is_kernel_class;
    bool is_broken; /* Its name is wrong, which has been reported. */

    /* As the pack gives them. What is 0 or NULL is left to the rules; see demand.h. */
    uint64_t level;
    uint64_t any;
    uint64_t all;
    uint64_t *pids;
    size_t pid_count;
    const struct id_set *ids;
    const struct id_set *not_ids;
    uint32_t groups;
    bool has_all_stacks;
    const struct id_set *stack_ids;
    uint32_t stack_groups;
    unsigned extended;
    bool wants_rundown;
    bool is_enabled;

    const struct provider *primary; /* Itself if it has fallbacks, or the one it stands in for. */
    size_t index;
};

static inline bool provider_admits(const struct provider *provider, uint16_t id)
{
    return (provider->ids == NULL || id_set_has(provider->ids, id)) &&
           (provider->not_ids == NULL || !id_set_has(provider->not_ids, id));
}

struct pack {
    const char *name;
    const char *help;
    enum pack_tier tier;
    size_t session;
    const struct node *dropped_labels; /* As in its request. */
    const struct node *disabled;
    const struct node *root;
    bool is_selected; /* Otherwise it only lends its tables. */
    bool is_broken;   /* A mistake has been reported that keeps its rules from being read. */
    struct param *params;
    size_t param_count;
    struct provider *providers;
    size_t provider_count;
    struct constant_map *maps;
    size_t map_count;
    struct pack *next;
};

/* The name under which a table, span or metric counts what its rules had to skip. */
struct ledger {
    const struct pack *pack;
    const char *name;
    size_t index;
    struct ledger *next;
};

/* A rule that reads a span's variables or a table's columns as its fields. */
struct subscriber {
    const struct rule *rule;
    int cell_of[RULE_MAX_FIELDS]; /* -1 for a field that this source lacks. */
    struct subscriber *next;
};

struct table_def {
    const char *name;
    const struct node *node;
    struct pack *pack;
    struct table_options options;
    struct slots key;
    struct slots columns;
    bool is_read;
    struct subscriber *on_rows;
    size_t index;
    struct table_def *next;
};

/* Where a span or log record looks for the open span that it belongs to. */
struct parent_link {
    const struct node *node;
    struct slots key;
    struct span_def **candidates; /* In the order in which they are tried. */
    size_t candidate_count;
};

struct span_def {
    const char *name;
    const struct node *node;
    struct pack *pack;
    struct span_store_options options;
    int64_t timeout_ns;
    struct slots key;
    struct slots variables;
    struct subscriber *ending; /* The rule that holds the expressions below. */
    struct expr *error;
    bool is_read;
    bool is_traced;
    struct parent_link *parent; /* NULL if it is always a root. */
    struct expr *trace_name;
    enum span_kind trace_kind;
    double trace_rate;
    struct slots trace_attributes;
    struct subscriber *on_stop;
    struct subscriber *on_timeout;
    struct subscriber *on_rows;
    size_t index;
    struct span_def *next;
};

struct metric_def {
    const struct node *node; /* Of its first entry's name. */
    const char *prometheus_name;
    struct metric_options options;
    struct metric_label labels[METRIC_MAX_LABELS];
    struct slots label_slots;
    enum type value_type;
    size_t entry_count;
    size_t index;
    struct metric_def *next;
};

/* One entry of `logs`. */
struct log_def {
    const char *name;
    const char *help;
    const char *severity_text; /* NULL if the severity follows the event's level. */
    int severity;
    double rate;
    struct slots attributes;
    size_t index;
    struct log_def *next;
};

enum selector_kind {
    SELECT_IDS,
    SELECT_NAME, /* TraceLogging events. */
    SELECT_STOPPED_SPANS,
    SELECT_TIMED_OUT_SPANS,
    SELECT_OPEN_SPANS,
    SELECT_ROWS,
};

struct selector {
    enum selector_kind kind;
    const struct node *node;
    const struct provider *provider;
    uint16_t first_id;
    uint16_t last_id;
    const char *event_name;
    struct span_def *span;
    struct table_def *table;
    struct selector *next;
};

/* In the order in which the rules of one event run. */
enum action {
    ACTION_PUT,
    ACTION_UPDATE,
    ACTION_DROP,
    ACTION_STOP,
    ACTION_START,
    ACTION_MEASURE,
    ACTION_LOG,
    ACTION_DELETE,
    ACTION_END_SPAN, /* No event selects it. */
};

struct key {
    struct expr *parts[RULE_MAX_KEY_PARTS];
    size_t count;
};

struct table_use {
    struct table_def *table;
    struct table_use *next;
};

/* One step of a table or span, or one entry of `metrics` or `logs`. */
struct rule {
    enum action action;
    const struct node *node;
    struct pack *pack;
    const struct ledger *ledger;
    struct table_def *table; /* Its target is one of these four. */
    struct span_def *span;
    struct metric_def *metric;
    struct log_def *log;

    struct selector *selectors;
    struct expr *condition;
    struct expr *capture; /* When a span's ending or a log has the flight recorder save. */
    struct key key;
    struct key once_key;
    int64_t once_within_ns;
    struct parent_link *parent;
    struct key parent_key;
    struct expr *value;
    struct expr *size; /* Of the range that a table step puts. */
    struct expr *body;
    struct slots *slots; /* What `set`, `labels` or `attributes` fills; NULL where it does not. */
    struct expr *fills[CELLS_MAX_VALUES];
    uint32_t filled; /* A bit for each of those that is not NULL. */

    const struct expr *fields[RULE_MAX_FIELDS]; /* The first use of each. */
    size_t field_count;
    bool has_alternative_fields; /* As in `A ?? B`. */
    struct table_use *reads;
    unsigned extended; /* The extended data that it reads. */
    bool is_broken;    /* Its selectors are not all known, so its fields cannot be checked. */
    bool is_active;    /* Its condition can hold, and its target is of use. */
    size_t index;
    struct rule *next;
};

/* False also if a param makes its `capture` false. */
bool rule_can_capture(const struct rule *rule);

/* Names the flight recorder's file on the span or log record that had it saved. */
#define RULE_CAPTURE_ATTRIBUTE "etw.capture.file"

struct ruleset {
    struct arena arena;
    struct findings *findings; /* As in the request; only while loading. */
    struct pack *packs;
    struct table_def *tables;
    struct span_def *spans;
    struct metric_def *metrics;
    struct log_def *logs;
    struct rule *rules;
    struct ledger *ledgers;
    size_t provider_count;
    size_t table_count;
    size_t span_count;
    size_t metric_count;
    size_t log_count;
    size_t rule_count;
    size_t ledger_count;
};

#endif
