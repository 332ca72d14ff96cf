/* engine_state.h: what the parts of the engine share. */
#ifndef RULES_ENGINE_STATE_H
#define RULES_ENGINE_STATE_H

#include "aggregate/once.h"
#include "aggregate/slow_spans.h"
#include "aggregate/token_bucket.h"
#include "rules/engine.h"
#include "rules/eval.h"
#include "rules/router.h"

/* Why a rule did nothing with an event, span or row that it selects and whose `if` may hold. */
enum skip {
    SKIP_NO_SCHEMA,
    SKIP_SCHEMA_MISMATCH,
    SKIP_MALFORMED,
    SKIP_FALLBACK,
    SKIP_REPEATED,
    SKIP_NULL,
    SKIP_INVALID_VALUE,
    SKIP_UNMATCHED,
    SKIP_LATE,
    SKIP_RATE_LIMIT,
    SKIP_NO_ROOM,
    SKIP_COUNT,
};

struct span_state {
    struct span_store store;
    struct token_bucket trace_rate;
};

struct provider_use {
    uint64_t events;
    uint64_t last_event; /* Its number, so that an event counts once however many rules it runs. */
};

struct engine {
    const struct ruleset *set;
    struct catalog *catalog;
    struct engine_options options;
    struct router *router;
    struct arena arena;
    struct series_budget budget;
    struct hash_key id_key;
    struct scratch scratch;

    /* Each by the `index` of its definition. */
    struct table *tables;
    struct span_state *spans;
    struct metric **metrics;
    struct token_bucket *log_rates;
    struct once *onces;
    uint64_t (*skips)[SKIP_COUNT];
    struct provider_use *uses;
    const struct provider **first_seen; /* Of a provider and its fallbacks. */

    /* For the event in hand. On the stack, they would be probed and guarded anew for each rule. */
    struct eval eval;
    struct tuple key;
    struct cell_change changes[CELLS_MAX_VALUES];

    const struct span_record *exported; /* While the rules of an exported span run, that span. */
    int64_t next_deadline_ns;           /* No span times out and no minute ends before this. */
    int64_t next_minute_ns;
    uint64_t event_number;
    struct slow_spans slow_spans;

    struct pack_account *accounts;
    size_t account_count;
    bool *is_paused;                    /* By rule. */
    bool *is_hidden;                    /* By metric: a level that nothing keeps up to date. */
    struct pack_account **payers;       /* By rule. */
    struct pack_account **table_payers; /* NULL for a table that no running pack reads. */
    uint32_t events_until_timing;
    uint32_t timing_stride; /* The events that the next timed one stands for. */
    uint32_t timing_weight; /* The same for the one in hand. */
    uint64_t timing_draw;
    uint64_t timed_at_ns;
};

static inline void engine_skip(struct engine *engine, const struct rule *rule, enum skip reason)
{
    engine->skips[rule->ledger->index][reason]++;
}

/* engine_packs.c */

bool engine_init_packs(struct engine *engine);

/* For the event at which `events_until_timing` reaches 0. False if there is no stopwatch. */
bool engine_start_timing(struct engine *engine);

/* After each rule of a timed event. */
void engine_charge(struct engine *engine, const struct rule *rule);

/* Sets `lacks_rundown` for the providers that fill the table. */
void engine_ask_for_rundown(const struct engine *engine, const struct table_def *table,
                            struct placement *placements);

/* engine_rules.c */

/* Prepares to run a rule on a span or row, with the scratch space that is left. */
void engine_begin(const struct engine *engine, struct eval *eval, const struct subject *subject,
                  const struct subscriber *subscriber, struct scratch scratch);

/* False if the rule's `once` has seen the event before. */
bool engine_offer_once(struct engine *engine, struct eval *eval, const struct rule *rule);

/* The same for a rule that may have no `once`. */
static inline bool engine_is_first(struct engine *engine, struct eval *eval,
                                   const struct rule *rule)
{
    return rule->once_key.count == 0 || engine_offer_once(engine, eval, rule);
}

/* With `only_weigh`, it is the first of a level's two rounds. */
void engine_measure(struct engine *engine, struct eval *eval, const struct rule *rule,
                    bool only_weigh);

/* The file that the rule's `capture` has the flight recorder save, or NULL. */
const char *engine_capture(const struct engine *engine, struct eval *eval, const struct rule *rule);

/* Evaluates `attributes`, and adds a span's error and any capture. Returns their number. */
enum { ENGINE_MAX_ATTRIBUTES = CELLS_MAX_VALUES + 2 };
size_t engine_read_attributes(struct eval *eval, const struct rule *rule, const char *capture,
                              struct attribute attributes[ENGINE_MAX_ATTRIBUTES]);

/* Runs each of a list of metrics and logs. */
void engine_notify(struct engine *engine, const struct subscriber *list,
                   const struct subject *subject, struct scratch scratch, bool only_weigh);

/* For the event in hand, as is a span's step. */
void engine_run_table_step(struct engine *engine, const struct rule *rule);

/* engine_logs.c. `schema` is the event's, if it has one. */
void engine_log(struct engine *engine, struct eval *eval, const struct rule *rule,
                const struct schema *schema);

/* engine_spans.c */

/* The ids of the open span that the rule's `parent` finds, or NULL. */
const struct span_ids *engine_find_parent(struct engine *engine, struct eval *eval,
                                          const struct rule *rule);

void engine_run_span_step(struct engine *engine, const struct rule *rule);

/* Ends the spans whose time is up, and returns when the next one's is. */
int64_t engine_time_out_spans(struct engine *engine, const struct span_def *def, int64_t now_ns);

#endif
