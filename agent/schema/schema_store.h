/* schema_store.h: schemas learnt from events, kept once for each distinct description and bounded
 * in number and size. Descriptions that were malformed are remembered too. */
#ifndef SCHEMA_SCHEMA_STORE_H
#define SCHEMA_SCHEMA_STORE_H

#include "base/arena.h"
#include "base/error.h"
#include "schema/quota.h"
#include "schema/schema.h"

/* A store that has reached either takes no more. */
enum { SCHEMA_STORE_MAX_COUNT = 8192, SCHEMA_STORE_MAX_BYTES = 8 * 1024 * 1024 };

typedef bool schema_parser(void *context, const struct event *event, struct arena *arena,
                           struct schema *schema, struct error *err);

struct schema_store {
    struct map entries; /* The description -> struct stored_schema */
    schema_parser *parse;
    void *context;
    struct quota quota;
    uint64_t refused;
};

struct stored_schema {
    struct arena arena;
    struct schema schema;
    struct cursor description;
    bool is_valid;
};

void schema_store_init(struct schema_store *store, schema_parser *parse, void *context);
void schema_store_deinit(struct schema_store *store);

/* Finds a description, or adds it with what `parse` makes of the event that carried it. A
 * description starts with its provider's GUID. The entry lives as long as the store. Returns NULL
 * if there is no room. */
const struct stored_schema *schema_store_get(struct schema_store *store, struct cursor description,
                                             const struct event *event);

#endif
