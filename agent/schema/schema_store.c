#include "schema/schema_store.h"

void schema_store_init(struct schema_store *store, schema_parser *parse, void *context)
{
    *store = (struct schema_store){.parse = parse, .context = context};
    map_init(&store->entries, sizeof(struct stored_schema));
    quota_init(&store->quota, SCHEMA_STORE_MAX_COUNT, SCHEMA_STORE_MAX_BYTES);
}

void schema_store_deinit(struct schema_store *store)
{
    for (struct stored_schema *entry = map_oldest(&store->entries); entry != NULL;
         entry = map_newer(entry)) {
        arena_deinit(&entry->arena);
    }
    map_deinit(&store->entries);
    quota_deinit(&store->quota);
}

static struct stored_schema *add(struct schema_store *store, struct cursor description,
                                 const struct event *event)
{
    struct guid provider = {0};
    if (description.left >= sizeof provider) {
        memcpy(&provider, description.next, sizeof provider);
    }
    struct quota_use *account = quota_admit(&store->quota, &provider);
    if (account == NULL) {
        return NULL;
    }
    struct stored_schema *entry = map_insert(&store->entries, description.next, description.left);
    if (entry == NULL) {
        return NULL;
    }
    entry->description.next = map_key(&store->entries, entry, &entry->description.left);
    struct error err;
    entry->is_valid = store->parse(store->context, event, &entry->arena, &entry->schema, &err);
    if (!entry->is_valid) {
        arena_deinit(&entry->arena);
        if (err.kind == ERROR_KIND_MEMORY) { /* The next attempt may succeed. */
            map_remove(&store->entries, entry);
            return NULL;
        }
    }
    quota_charge(&store->quota, account, sizeof *entry + description.left + entry->arena.bytes);
    return entry;
}

const struct stored_schema *schema_store_get(struct schema_store *store, struct cursor description,
                                             const struct event *event)
{
    struct stored_schema *entry = map_find(&store->entries, description.next, description.left);
    if (entry == NULL) {
        entry = add(store, description, event);
        store->refused += entry == NULL || !entry->is_valid;
    }
    return entry;
}
