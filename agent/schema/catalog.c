#include "base/mem.h"
#include "schema/builtin.h"
#include "schema/catalog_state.h"
#include "schema/decoder.h"
#include "schema/event_info.h"
#include "schema/manifest.h"
#include "schema/tmf.h"
#include "schema/unlisted.h"
#include "schema/walk.h"

enum { MAX_HOST_BYTES = 32 * 1024 * 1024, MAX_EDITIONS = 16 };

void catalog_init_bare(struct catalog *catalog)
{
    learnt_init(&catalog->learnt);
    schema_set_init(&catalog->user);
    schema_set_init(&catalog->builtin);
    schema_set_init(&catalog->installed);
    map_init(&catalog->loaded, sizeof(bool));
}

struct catalog *catalog_create(struct error *err)
{
    struct catalog *catalog = mem_zalloc(sizeof *catalog);
    if (catalog == NULL) {
        error_no_memory(err);
        return NULL;
    }
    catalog_init_bare(catalog);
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

bool catalog_load_tmf(struct catalog *catalog, const char *path, struct error *err)
{
    catalog->learnt.generation++;
    return tmf_load(&catalog->user, path, err);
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

const struct schema *catalog_choose(const struct catalog *catalog, struct schema_key key,
                                    const struct schema *embedded)
{
    const struct schema *windows = prefer(embedded, schema_set_find(&catalog->installed, key));
    const struct schema *builtin = schema_set_find(&catalog->builtin, key);
    /* Windows' MOF classes misstate some kernel fields, such as the width of connid. */
    const struct schema *schema =
        key.kind == EVENT_KIND_CLASSIC ? prefer(builtin, windows) : prefer(windows, builtin);
    return prefer(schema_set_find(&catalog->user, key), schema);
}

static void add_rival(struct catalog_answer *answer, const struct schema *schema)
{
    if (answer->rivals[0] == NULL) {
        answer->rivals[0] = schema;
    }
    if (!has_layout(schema) || answer->count == CATALOG_MAX_RIVALS) {
        return;
    }
    for (size_t i = 0; i < answer->count; i++) {
        if (walk_is_alike(answer->rivals[i], schema)) {
            return;
        }
    }
    answer->rivals[answer->count++] = schema;
}

static void add_rivals(const struct catalog *catalog, struct catalog_answer *answer)
{
    struct schema_key key = answer->key;
    const struct schema *edition = schema_set_find(&catalog->user, key);
    for (size_t i = 0; edition != NULL && i < MAX_EDITIONS; i++, edition = edition->replaced) {
        add_rival(answer, edition);
    }
    const struct schema *builtin = schema_set_find(&catalog->builtin, key);
    if (key.kind == EVENT_KIND_CLASSIC && builtin != NULL) {
        add_rival(answer, builtin);
        return;
    }
    add_rival(answer, learnt_find_embedded(&catalog->learnt, key));
    add_rival(answer, schema_set_find(&catalog->installed, key));
    add_rival(answer, builtin);
    /* One recording may keep its events and their schemas in separate files. */
    key.session = LEARNT_ANY_SESSION;
    add_rival(answer, learnt_find_embedded(&catalog->learnt, key));
}

static void fill(struct catalog *catalog, struct catalog_answer *answer, struct schema_key key,
                 const struct event *event)
{
    struct event_sources *sources = &catalog->learnt.event_sources;
    *answer = (struct catalog_answer){
        .key = key, .generation = catalog->learnt.generation, .pid = event->pid};
    add_rivals(catalog, answer);
    answer->for_any_pid =
        answer->count > 0 || key.kind != EVENT_KIND_MANIFEST || sources->senders.count == 0;
    const struct schema_set *sent = answer->for_any_pid ? NULL : event_sources_find(sources, event);
    if (sent != NULL) {
        add_rival(answer, schema_set_find(sent, key));
    }
}

/* The first of those that fit best. A payload may be longer than its layout, so a built-in one that
 * happens to end with it is no reason to doubt another source, least of all Windows' own. A layout
 * without fields says nothing of a payload, though. */
static const struct schema *settle(const struct catalog_answer *answer, const struct event *event)
{
    const struct schema *best = answer->count == 0 ? unlisted_find(event) : NULL;
    enum decoder_fit best_fit = DECODER_FIT_NONE;
    for (size_t i = 0; i < answer->count && best_fit != DECODER_FIT_WHOLE; i++) {
        const struct schema *rival = answer->rivals[i];
        if (rival->source == SCHEMA_SOURCE_BUILTIN && best_fit != DECODER_FIT_NONE &&
            best->top_count > 0) {
            break;
        }
        enum decoder_fit fit = decoder_fit(rival, event);
        if (fit > best_fit) {
            best = rival;
            best_fit = fit;
        }
        if (rival->top_count > 0 &&
            (rival->source == SCHEMA_SOURCE_HOST || rival->source == SCHEMA_SOURCE_EMBEDDED)) {
            break;
        }
    }
    return best != NULL ? best : answer->rivals[0];
}

const struct schema *catalog_find_lasting(struct catalog *catalog, const struct event *event,
                                          bool *is_lasting)
{
    *is_lasting = false;
    if (event->kind == EVENT_KIND_TRACELOGGING) {
        return learnt_find_tracelogging(&catalog->learnt, event);
    }
    struct schema_key key = {*event->provider, event->id, event->version, event->kind,
                             event->session};
    uint64_t selector = (uint64_t)event->session << 32 | (uint64_t)event->version << 16 | event->id;
    struct catalog_answer *entry =
        &catalog->cache[learnt_cache_index(event->provider, selector, CATALOG_CACHE_BITS)];
    if (entry->generation != catalog->learnt.generation ||
        memcmp(&entry->key, &key, sizeof key) != 0 ||
        (!entry->for_any_pid && entry->pid != event->pid)) {
        fill(catalog, entry, key, event);
    }
    if (entry->count == 1) {
        *is_lasting = entry->for_any_pid;
        return entry->rivals[0];
    }
    return entry->count == 0 && catalog->assumed != NULL ? catalog->assumed : settle(entry, event);
}

const struct schema *catalog_find(struct catalog *catalog, const struct event *event)
{
    bool is_lasting = false;
    return catalog_find_lasting(catalog, event, &is_lasting);
}

const uint64_t *catalog_generation(const struct catalog *catalog)
{
    return &catalog->learnt.generation;
}

void catalog_assume(struct catalog *catalog, const struct schema *schema)
{
    catalog->assumed = schema;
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
    if (!event_info_parse(&set->arena, NULL, info, &schema, err)) {
        return false;
    }
    schema.source = SCHEMA_SOURCE_HOST;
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
