/* loader.h: what the parts of the pack loader share. Each function that can fail fills
 * `loader->err` with the file, line and cause. A mistake that leaves the rest readable goes through
 * loader_keep, so that `check` can list them all. */
#ifndef RULES_LOADER_H
#define RULES_LOADER_H

#include "base/map.h"
#include "rules/program.h"
#include "rules/ruleset.h"

/* Of all packs together. They keep loading quick, whatever aliases and ranges multiply. */
enum {
    LOADER_MAX_PROVIDERS = 1024,
    LOADER_MAX_TABLES = 1024,
    LOADER_MAX_SELECTORS = 8192,
    LOADER_MAX_TERMS = 200000,
};

struct loader {
    struct ruleset *set;
    const struct ruleset_request *request;
    struct catalog *catalog;
    struct error *err;
    struct map metrics; /* Name in lower case -> struct metric_def * */
    size_t selector_count;
    size_t term_count;
    bool is_too_large;                 /* A total is past its limit, which ends all loading. */
    bool lacks_pack;                   /* One that was asked for could not be opened. */
    const struct pack *first_built_in; /* All packs before it come from files. */
    const struct pack *reader;         /* The one whose rules are being compiled. */
};

/* Adds to the end of a list that is linked through `next`. */
#define LIST_APPEND(type, head, item) \
    do {                              \
        struct type **tail = &(head); \
        while (*tail != NULL) {       \
            tail = &(*tail)->next;    \
        }                             \
        *tail = (item);               \
    } while (0)

/* loader.c: zeroed memory that lives as long as the ruleset, and names. */
void *loader_alloc(struct loader *loader, size_t count, size_t size);
char *loader_copy(struct loader *loader, const char *text, size_t length);
bool loader_check_name(struct loader *loader, const struct node *name);
bool loader_check_dotted_name(struct loader *loader, const struct node *name);

/* Whether loading goes on after a step whose result is `ok`; see findings_keep. */
bool loader_keep(struct loader *loader, bool ok);
size_t loader_count_mistakes(const struct loader *loader);

/* Whether the packs, which have `count` of `what`, may have another. */
bool loader_has_room(struct loader *loader, const struct node *place, size_t count, size_t max,
                     const char *what);

/* As findings_check_map. A key that is a slip for another is then read as that one, so that no
 * further mistake follows from its absence. */
bool loader_check_keys(struct loader *loader, const struct node *map, const char *const *keys);

/* Stands where the pack left out an expression, and blames `place` for what is wrong with it. */
const struct node *loader_imply(struct loader *loader, const struct node *place, const char *text);

/* A map of at most PACK_MAX_DEFINITIONS well-named things, or an absent one. */
bool loader_check_section(struct loader *loader, const struct node *section, size_t *count);

/* Reads each entry of a section that is a list. */
typedef bool entry_reader(struct loader *loader, struct pack *pack, const struct node *entry);
bool pack_read_entries(struct loader *loader, struct pack *pack, const char *section,
                       entry_reader *read);

int slots_find(const struct slots *slots, const char *name);

/* Adds the keys of a map that `slots` lacks. */
bool slots_add_keys(struct loader *loader, struct slots *slots, const struct node *map, size_t max);

/* "unknown WHAT 'NAME'", and the nearest of the slots' names. */
bool slots_fail_unknown(const struct slots *slots, const struct node *place, const char *what,
                        const char *name, struct error *err);

/* ruleset.c */
bool loader_is_from_file(const struct loader *loader, const struct pack *pack);

/* The pack of a built-in name. If it is not in use, it is opened only to lend its tables. */
bool loader_open_lender(struct loader *loader, const char *name, const struct pack **pack);

/* table_scope.c: finds the table that `name` means to the reader. `*table` is NULL if there is
 * none, and the names that it can see have then been offered to `nearest`. */
bool loader_find_table(struct loader *loader, const char *name, struct table_def **table,
                       struct suggestion *nearest);

/* link.c: decides which of the checked rules run, and joins each to what it reads. */
bool loader_link(struct loader *loader);

/* pack_constants.c */
bool pack_read_params(struct loader *loader, struct pack *pack, const struct node *overrides);
bool pack_read_maps(struct loader *loader, struct pack *pack);

/* Blames byte `offset` of `place` if there is none. */
struct param *pack_find_param(const struct pack *pack, const char *name, const struct node *place,
                              size_t offset, struct error *err);

/* The value of a key that takes a literal or `param.x`. `*value` is NULL if it is absent. */
bool pack_literal(struct loader *loader, const struct pack *pack, const struct node *map,
                  const char *key, const struct node **value);
bool pack_read_uint(struct loader *loader, const struct pack *pack, const struct node *map,
                    const char *key, uint64_t max, size_t *number);
bool pack_read_duration(struct loader *loader, const struct pack *pack, const struct node *map,
                        const char *key, int64_t min_ns, int64_t *ns);

/* The `rate` of a trace or log, or its default. */
bool pack_read_rate(struct loader *loader, const struct pack *pack, const struct node *map,
                    double *per_second);

/* pack_trim.c */
bool pack_check_trimming(struct loader *loader, const struct pack_request *request);
bool pack_disables(const struct pack *pack, const char *name);

/* The map under `key` without the labels that the configuration drops; NULL if there is none. */
bool pack_read_kept(struct loader *loader, const struct pack *pack, const struct node *owner,
                    const char *key, const struct node **kept);

/* pack_providers.c */
bool pack_read_providers(struct loader *loader, struct pack *pack);
struct provider *pack_find_provider(const struct pack *pack, const char *alias,
                                    const struct node *place, struct error *err);

/* provider_settings.c. `map` may be a bare name, which leaves the defaults. */
bool provider_read_settings(struct loader *loader, const struct pack *pack, const struct node *map,
                            struct provider *provider);

/* pack_tables.c: a table is declared with its pack, and compiled once all are declared. */
bool pack_declare_tables(struct loader *loader, struct pack *pack);
bool table_def_compile(struct loader *loader, struct table_def *table);

/* Once types are known. */
bool table_def_check(struct loader *loader, const struct table_def *table);

/* pack_spans.c, pack_metrics.c, pack_logs.c */
bool pack_read_spans(struct loader *loader, struct pack *pack);
bool pack_read_metrics(struct loader *loader, struct pack *pack);
bool pack_read_logs(struct loader *loader, struct pack *pack);

/* NULL if the pack has no such span, whose names have then been offered to `nearest`. */
struct span_def *pack_find_span(struct loader *loader, const struct pack *pack, const char *name,
                                struct suggestion *nearest);

/* parent.c: reads the owner's `parent`, if it has one, into `*link`, which rules may share. The
 * spans that it stands for are found once types are known. */
bool rule_read_parent(struct loader *loader, struct rule *rule, const struct node *owner,
                      struct parent_link **link);
bool rule_link_parent(struct loader *loader, const struct rule *rule);

/* rule.c. The ledger's name is `kind` and `name` joined. */
struct rule *rule_create(struct loader *loader, struct pack *pack, const struct node *node,
                         enum action action, const char *kind, const char *name);

/* Reads `from`, `if` and `once`, once the rule has its target. */
bool rule_read_trigger(struct loader *loader, struct rule *rule);
bool rule_read_key(struct loader *loader, struct rule *rule, const struct node *node,
                   struct key *key);

/* Reads a map of expressions, whose keys are all among `slots`. */
bool rule_read_fills(struct loader *loader, struct rule *rule, const struct node *map,
                     struct slots *slots);
bool rule_read_attributes(struct loader *loader, struct rule *rule, const struct node *owner,
                          struct slots *slots);
bool rule_note_table_use(struct loader *loader, struct rule *rule, struct table_def *table);
bool rule_subscribe(struct loader *loader, const struct rule *rule, const struct slots *cells,
                    struct subscriber **list);

/* Sees through a param that makes its `if` false, so that its events need cost nothing. */
bool rule_is_switched_off(const struct rule *rule);

/* Notes the number of a key's parts in `*parts`, which is 0 or must agree. */
bool rule_check_key_size(struct loader *loader, const struct node *key, size_t *parts);

/* Checks the keys of each step of a table or span, and visits it. */
typedef bool step_visitor(struct loader *loader, void *target, const struct node *step,
                          enum action action);
bool rule_visit_steps(struct loader *loader, const struct node *owner, bool is_table,
                      step_visitor *visit, void *target);

/* rule_reach.c */
void rule_warn_if_out_of_reach(const struct loader *loader, const struct rule *rule);

/* selector.c */
bool rule_read_selectors(struct loader *loader, struct rule *rule, const struct node *from);

/* expr_parse.c. An absent node leaves `*expr` alone. */
bool expr_parse(struct loader *loader, struct rule *rule, const struct node *node,
                struct expr **expr);

#endif
