#include "schema/catalog.h"

#include "base/mem.h"
#include "schema/builtin.h"
#include "schema/event_info.h"
#include "schema/learnt.h"
#include "schema/manifest.h"

enum { CACHE_BITS = 9, MAX_HOST_BYTES = 32 * 1024 * 1024 };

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
    const struct schema_host *host;
    struct schema_set installed; /* What the host has told. */
    struct map loaded;           /* The providers of which that is all; struct guid -> bool */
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
    schema_set_init(&catalog->installed);
    map_init(&catalog->loaded, sizeof(bool));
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
        map_deinit(&catalog->loaded);
        schema_set_deinit(&catalog->installed);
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

/* `embedded` is the trace's own schema, or NULL. */
static const struct schema *choose(const struct catalog *catalog, struct schema_key key,
                                   const struct schema *embedded)
{
    const struct schema *windows = prefer(embedded, schema_set_find(&catalog->installed, key));
    const struct schema *builtin = schema_set_find(&catalog->builtin, key);
    /* Windows' MOF classes misstate some kernel fields, such as the width of connid. */
    const struct schema *schema =
        key.kind == EVENT_KIND_CLASSIC ? prefer(builtin, windows) : prefer(windows, builtin);
    return prefer(schema_set_find(&catalog->user, key), schema);
}

static const struct schema *find_for_any_process(const struct catalog *catalog,
                                                 struct schema_key key)
{
    const struct schema *schema = choose(catalog, key, learnt_find_embedded(&catalog->learnt, key));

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

void catalog_set_host(struct catalog *catalog, const struct schema_host *host)
{
    catalog->host = host;
}

void catalog_ignore_embedded(struct catalog *catalog)
{
    catalog->learnt.ignores_embedded = true;
}

bool catalog_find_installed(struct catalog *catalog, const char *name, struct guid *guid)
{
    return catalog->host != NULL && catalog->host->find_provider(name, guid);
}

/* `event`, if there is one, says what the schema is for. */
static bool add_installed(struct catalog *catalog, const struct event *event, struct cursor info,
                          struct error *err)
{
    struct schema_set *set = &catalog->installed;
    struct schema schema;
    if (set->arena.bytes > MAX_HOST_BYTES) {
        return error_set(err, ERROR_KIND_CORRUPT, "the host has too many schemas");
    }
    if (!event_info_parse(&set->arena, info, &schema, err)) {
        return false;
    }
    if (event != NULL) {
        /* A MOF class may answer for several opcodes and versions. */
        schema.provider = *event->provider;
        schema.id = event->id;
        schema.version = event->version;
        schema.kind = event->kind;
    }
    catalog->learnt.generation++;
    char name[SCHEMA_MAX_NAME_BYTES + 1];
    name[event_info_provider_name(info, name)] = '\0';
    bool is_named = name[0] == '\0' || schema_set_provider_name(set, &schema.provider) != NULL ||
                    schema_set_add_provider(set, &schema.provider, name);
    return (is_named && schema_set_add(set, &schema)) || error_no_memory(err);
}

static bool take_installed(void *context, struct cursor info)
{
    struct catalog *catalog = context;
    struct error err;
    if (add_installed(catalog, NULL, info, &err)) {
        return true;
    }
    catalog->learnt.refused++;
    return err.kind != ERROR_KIND_MEMORY;
}

bool catalog_load_installed(struct catalog *catalog, const struct guid *provider, struct error *err)
{
    if (catalog->host == NULL || map_find(&catalog->loaded, provider, sizeof *provider) != NULL) {
        return true;
    }
    return (catalog->host->visit_events(provider, take_installed, catalog) &&
            map_insert(&catalog->loaded, provider, sizeof *provider) != NULL) ||
           error_no_memory(err);
}

bool catalog_lacks_host_schema(const struct catalog *catalog, const struct event *event)
{
    struct schema_key key = {*event->provider, event->id, event->version, event->kind, 0};
    bool is_classic = event->kind == EVENT_KIND_CLASSIC;
    return (is_classic || event->kind == EVENT_KIND_MANIFEST) &&
           !has_layout(schema_set_find(&catalog->user, key)) &&
           !(is_classic && has_layout(schema_set_find(&catalog->builtin, key))) &&
           schema_set_find(&catalog->installed, key) == NULL;
}

void catalog_add_host_schema(struct catalog *catalog, const struct event *event, struct cursor info)
{
    struct error err;
    catalog->learnt.refused += !add_installed(catalog, event, info, &err);
}

bool catalog_describes_provider(const struct catalog *catalog, const struct guid *provider)
{
    return schema_set_provider_name(&catalog->user, provider) != NULL ||
           schema_set_provider_name(&catalog->installed, provider) != NULL ||
           schema_set_provider_name(&catalog->builtin, provider) != NULL;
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
    if (name == NULL) {
        name = schema_set_provider_name(&catalog->installed, guid);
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
    return schema == choose(catalog, schema_key_of(schema), NULL);
}

void catalog_visit_schemas(const struct catalog *catalog, const struct guid *provider,
                           void (*visit)(void *context, const struct schema *schema), void *context)
{
    const struct schema_set *sets[] = {&catalog->user, &catalog->installed, &catalog->builtin};
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        for (const struct schema **slot = map_oldest(&sets[i]->schemas); slot != NULL;
             slot = map_newer(slot)) {
            if (guid_equal(&(*slot)->provider, provider) && is_in_effect(catalog, *slot)) {
                visit(context, *slot);
            }
        }
    }
}
