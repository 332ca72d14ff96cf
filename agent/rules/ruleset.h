/* ruleset.h: loads packs, checks them against the known schemas and compiles them. */
#ifndef RULES_RULESET_H
#define RULES_RULESET_H

#include "base/node.h"
#include "schema/catalog.h"

enum { RULESET_MAX_PACKS = 128, RULESET_MAX_RULES = 4096 };

struct pack_request {
    const struct node *name;   /* Of a built-in pack, or "all"; else only the place to blame. */
    const char *path;          /* A pack file, or NULL. */
    const struct node *params; /* A map that overrides the defaults, or NULL. */
    size_t session;            /* The live session that it reads; see coverage.h. */
};

struct ruleset_request {
    const struct pack_request *packs;
    size_t pack_count;
    const char *const *settings; /* Each is PACK.PARAM=VALUE, and overrides `params`. */
    size_t setting_count;
    /* One configuration serves many hosts, so a provider that this one lacks is no mistake. */
    bool allows_absent_providers;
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
};

struct ruleset_size ruleset_measure(const struct ruleset *ruleset);

#endif
