#include "schema/catalog.h"

#include "base/mem.h"
#include "schema/builtin.h"
#include "schema/learnt.h"
#include "schema/manifest.h"

enum { CACHE_BITS = 9 };

/* The answer for one key. It is stale unless its generation is the current one. */
struct cached {
    struct schema_key key;
    uint64_t generation;
    const struct schema *schema;
    uint32_t pid;
    bool for_any_pid;
};

struct catalog {
    struct learnt learnt;
    struct schema_set user;
    struct schema_set builtin;
    struct cached cache[1 << CACHE_BITS];
};

struct catalog *catalog_create(struct error *err)
{
    struct catalog *catalog = mem_zalloc(sizeof *catalog);
    if (catalog == NULL) {
        error_no_memory(err);
        return NULL;
    }
    learnt_init(&catalog->learnt);
    schema_set_init(&catalog->user);
    schema_set_init(&catalog->builtin);
    for (const struct embedded_file *file = embedded_schemas; file->name != NULL; file++) {
        if (!builtin_load(&catalog->builtin, file, err)) {
            error_wrap(err, "load the built-in schemas");
            catalog_destroy(catalog);
            return NULL;
        }
    }
    return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
    if (catalog != NULL) {
        schema_set_deinit(&catalog->builtin);
        schema_set_deinit(&catalog->user);
        learnt_deinit(&catalog->learnt);
        mem_free(catalog);
    }
}

bool catalog_load_manifests(struct catalog *catalog, const char *path, struct error *err)
{
    catalog->learnt.generation++;
    return manifest_load(&catalog->user, path, err);
}

void catalog_observe(struct catalog *catalog, const struct event *event)
{
    learnt_observe(&catalog->learnt, event);
}

static bool has_layout(const struct schema *schema)
{
    return schema != NULL && !schema->layout_unknown;
}

/* The first that has a layout, else the first that exists. */
static const struct schema *prefer(const struct schema *first, const struct schema *second)
{
    return first == NULL || (!has_layout(first) && has_layout(second)) ? second : first;
}

static const struct schema *find_for_any_process(const struct catalog *catalog,
                                                 struct schema_key key)
{
    const struct schema *embedded = learnt_find_embedded(&catalog->learnt, key);
    const struct schema *builtin = schema_set_find(&catalog->builtin, key);
    /* Windows' MOF classes misstate some kernel fields, such as the width of connid. */
    const struct schema *schema =
        key.kind == EVENT_KIND_CLASSIC ? prefer(builtin, embedded) : prefer(embedded, builtin);
    schema = prefer(schema_set_find(&catalog->user, key), schema);

    /* One recording may keep its events and their schemas in separate files. */
    key.session = LEARNT_ANY_SESSION;
    return prefer(schema, learnt_find_embedded(&catalog->learnt, key));
}

static void fill(struct catalog *catalog, struct cached *entry, struct schema_key key,
                 const struct event *event)
{
    struct event_sources *sources = &catalog->learnt.event_sources;
    const struct schema *schema = find_for_any_process(catalog, key);
    bool for_any_pid =
        has_layout(schema) || key.kind != EVENT_KIND_MANIFEST || sources->senders.count == 0;
    const struct schema_set *sent = for_any_pid ? NULL : event_sources_find(sources, event);
    if (sent != NULL) {
        schema = prefer(schema, schema_set_find(sent, key));
    }
    *entry = (struct cached){key, catalog->learnt.generation, schema, event->pid, for_any_pid};
}

const struct schema *catalog_find(struct catalog *catalog, const struct event *event)
{
    if (event->kind == EVENT_KIND_TRACELOGGING) {
        return learnt_find_tracelogging(&catalog->learnt, event);
    }
    struct schema_key key = {*event->provider, event->id, event->version, event->kind,
                             event->session};
    uint64_t selector = (uint64_t)event->session << 32 | (uint64_t)event->version << 16 | event->id;
    struct cached *entry =
        &catalog->cache[learnt_cache_index(event->provider, selector, CACHE_BITS)];
    if (entry->generation != catalog->learnt.generation ||
        memcmp(&entry->key, &key, sizeof key) != 0 ||
        (!entry->for_any_pid && entry->pid != event->pid)) {
        fill(catalog, entry, key, event);
    }
    return entry->schema;
}

uint64_t catalog_refused_count(const struct catalog *catalog)
{
    return learnt_refused_count(&catalog->learnt);
}

bool catalog_find_provider(const struct catalog *catalog, const char *name, struct guid *guid)
{
    return schema_set_find_provider(&catalog->user, name, guid) ||
           schema_set_find_provider(&catalog->builtin, name, guid);
}

const char *catalog_provider_name(const struct catalog *catalog, const struct guid *guid)
{
    const char *name = schema_set_provider_name(&catalog->user, guid);
    if (name == NULL) {
        name = schema_set_provider_name(&catalog->builtin, guid);
    }
    return name != NULL ? name : learnt_provider_name(&catalog->learnt, guid);
}

static void offer_providers(const struct schema_set *set, struct suggestion *suggestion)
{
    for (const char **name = map_oldest(&set->providers); name != NULL; name = map_newer(name)) {
        suggestion_offer(suggestion, *name);
    }
}

void catalog_suggest_provider(const struct catalog *catalog, struct suggestion *suggestion)
{
    offer_providers(&catalog->user, suggestion);
    offer_providers(&catalog->builtin, suggestion);
}

/* Whether no other configured schema hides this one. */
static bool is_in_effect(const struct catalog *catalog, const struct schema *schema)
{
    struct schema_key key = schema_key_of(schema);
    return schema ==
           prefer(schema_set_find(&catalog->user, key), schema_set_find(&catalog->builtin, key));
}

void catalog_visit_schemas(const struct catalog *catalog, const struct guid *provider,
                           void (*visit)(void *context, const struct schema *schema), void *context)
{
    const struct schema_set *sets[] = {&catalog->user, &catalog->builtin};
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        for (const struct schema **slot = map_oldest(&sets[i]->schemas); slot != NULL;
             slot = map_newer(slot)) {
            if (guid_equal(&(*slot)->provider, provider) && is_in_effect(catalog, *slot)) {
                visit(context, *slot);
            }
        }
    }
}
