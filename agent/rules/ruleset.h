/* ruleset.h: loads packs, checks them against the known schemas and compiles them. */
#ifndef RULES_RULESET_H
#define RULES_RULESET_H

#include "base/findings.h"
#include "schema/catalog.h"

enum { RULESET_MAX_PACKS = 128, RULESET_MAX_RULES = 4096 };

/* What a pack costs, which decides whether a built-in one is used when none is named. */
enum pack_tier { PACK_TIER_ALWAYS, PACK_TIER_ROLE, PACK_TIER_DIAGNOSTIC };

const char *pack_tier_name(enum pack_tier tier);

struct pack_request {
    const struct node *name;   /* Of a built-in pack, or "all"; else only the place to blame. */
    const char *path;          /* A pack file, or NULL. */
    const char *text;          /* If not NULL, the content of that file, which is then not read. */
    const struct node *params; /* A map that overrides the defaults, or NULL. */
    size_t session;            /* The live session that it reads; see coverage.h. */
    const struct node *dropped_labels; /* Names of labels and attributes to leave out, or NULL. */
    const struct node *disabled;       /* Names of metrics, logs and traced spans, or NULL. */
};

struct ruleset_request {
    const struct pack_request *packs;
    size_t pack_count;
    const char *const *settings; /* Each is PACK.PARAM=VALUE, and overrides `params`. */
    size_t setting_count;
    /* One configuration serves many hosts, so a provider that this one lacks is no mistake. */
    bool allows_absent_providers;
    bool leaves_out_logs; /* Nothing would take the records, so their events are not asked for. */
    bool reads_tests;     /* Those of built-in packs are otherwise not even parsed. */
    enum pack_tier default_tier; /* With no packs, the built-in ones up to this tier are loaded. */
    struct findings
        *findings; /* If not NULL, loading goes on after a mistake, and keeps it here. */
};

struct ruleset;

/* The result borrows the request's nodes. It may add the host's schemas to the catalog. Warnings go
 * to the log. */
struct ruleset *ruleset_load(const struct ruleset_request *request, struct catalog *catalog,
                             struct error *err);
void ruleset_destroy(struct ruleset *ruleset);

/* What will run: tables that nothing reads, for one, do not count. */
struct ruleset_size {
    size_t packs;
    size_t tables;
    size_t spans;
    size_t metrics;
    size_t logs;
};

struct ruleset_size ruleset_measure(const struct ruleset *ruleset);

#endif
