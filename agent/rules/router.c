#include "rules/router.h"

#include <string.h>

#include "base/log.h"
#include "base/map.h"
#include "base/mem.h"
#include "base/text.h"
#include "rules/rule_check.h"
#include "schema/tracelogging.h"

enum { MAX_BINDING_BYTES = 8 * 1024 * 1024, MAX_WARNINGS = 20 };

/* The rules' interest in one provider. */
struct route {
    const struct guid *guid; /* NULL in a free place of the table. */
    bool wants_names;
    size_t id_count;
    struct binding **by_id; /* The binding used last; NULL for an id that nothing wants. */
};

struct binding_key {
    const struct route *route;
    const struct schema *schema;
    uint32_t id;
    uint32_t pointer_size;
};

struct router {
    const struct ruleset *set;
    struct catalog *catalog;
    const uint64_t *generation;
    struct arena arena;
    struct route *routes; /* Open addressing; only the rules add to it, so it needs no seed. */
    size_t route_mask;
    bool matches_by_name; /* Any provider's TraceLogging events may then be wanted. */
    struct map bindings;  /* By binding_key. */
    uint64_t unbound;
    size_t warnings;
};

/* Matches no event, since none has pointers of size 0. It is never written. */
static struct binding not_bound_yet;

static inline struct route *find_route(const struct router *router, const struct guid *guid)
{
    size_t at = (load_u32le(guid->bytes) * UINT32_C(0x9E3779B1)) >> 12;
    for (;; at++) {
        struct route *route = &router->routes[at & router->route_mask];
        if (route->guid == NULL || guid_equal(route->guid, guid)) {
            return route;
        }
    }
}

static bool size_route(struct router *router, const struct selector *from)
{
    struct route *route = find_route(router, &from->provider->guid);
    route->guid = &from->provider->guid;
    route->wants_names |= from->kind == SELECT_NAME;
    router->matches_by_name |= from->kind == SELECT_NAME && from->provider->is_guessed;
    if (from->kind == SELECT_IDS && from->last_id >= route->id_count) {
        route->id_count = (size_t)from->last_id + 1;
    }
    return true;
}

static bool fill_route(struct router *router, const struct selector *from)
{
    struct route *route = find_route(router, &from->provider->guid);
    if (route->by_id == NULL) {
        route->by_id = arena_array(&router->arena, route->id_count, sizeof(struct binding *));
    }
    if (route->by_id == NULL) {
        return false;
    }
    for (size_t id = from->first_id; from->kind == SELECT_IDS && id <= from->last_id; id++) {
        route->by_id[id] = &not_bound_yet;
    }
    return true;
}

static bool visit_selectors(struct router *router,
                            bool (*visit)(struct router *, const struct selector *))
{
    for (const struct rule *rule = router->set->rules; rule != NULL; rule = rule->next) {
        for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
            if (rule->is_active && from->kind <= SELECT_NAME && !visit(router, from)) {
                return false;
            }
        }
    }
    return true;
}

struct router *router_create(const struct ruleset *set, struct catalog *catalog)
{
    struct router *router = mem_zalloc(sizeof *router);
    if (router == NULL) {
        return NULL;
    }
    size_t places = 64;
    while (places < 8 * set->provider_count) {
        places *= 2;
    }
    *router = (struct router){.set = set,
                              .catalog = catalog,
                              .generation = catalog_generation(catalog),
                              .route_mask = places - 1};
    map_init(&router->bindings, sizeof(struct binding *));
    router->routes = arena_array(&router->arena, places, sizeof *router->routes);
    if (router->routes == NULL || !visit_selectors(router, size_route) ||
        !visit_selectors(router, fill_route)) {
        router_destroy(router);
        return NULL;
    }
    return router;
}

void router_destroy(struct router *router)
{
    if (router != NULL) {
        map_deinit(&router->bindings);
        arena_deinit(&router->arena);
        mem_free(router);
    }
}

/* Many TraceLogging providers have a GUID that is not the hash of their name, but their events
 * carry the name. */
static bool carries_name(const struct event *event, const struct provider *provider)
{
    struct cursor traits;
    struct cursor name;
    return provider->is_guessed &&
           event_find_extended(event, EVENT_EXTENDED_PROVIDER_TRAITS, &traits) &&
           tracelogging_provider_name(traits, &name) && name.left == strlen(provider->name) &&
           text_starts_with_nocase((const char *)name.next, provider->name);
}

static bool selects(const struct selector *from, const struct event *event,
                    const struct schema *schema)
{
    if (event->kind != EVENT_KIND_TRACELOGGING) {
        return from->kind == SELECT_IDS && guid_equal(&from->provider->guid, event->provider) &&
               event->id >= from->first_id && event->id <= from->last_id &&
               provider_admits(from->provider, event->id);
    }
    return from->kind == SELECT_NAME && schema != NULL &&
           text_equal_nocase(from->event_name, schema->name) &&
           (guid_equal(&from->provider->guid, event->provider) ||
            carries_name(event, from->provider));
}

static const struct selector *find_selector(const struct rule *rule, const struct event *event,
                                            const struct schema *schema)
{
    const struct selector *from = rule->is_active ? rule->selectors : NULL;
    while (from != NULL && !selects(from, event, schema)) {
        from = from->next;
    }
    return from;
}

static bool fits(struct router *router, const struct bound_rule *bound, const struct schema *schema)
{
    struct error err;
    if (rule_check_schema(bound->rule, schema, &err)) {
        return true;
    }
    /* This happens once per schema, and a count alone would not say what to change. */
    if (router->warnings++ < MAX_WARNINGS) {
        log_warning("%s (the rule skips event %d version %d '%.80s' of %s)", err.message,
                    schema->id, schema->version, schema->name, bound->provider->name);
    }
    return false;
}

static bool bind_rule(struct router *router, const struct binding *binding,
                      struct bound_rule *bound)
{
    const struct rule *rule = bound->rule;
    const struct schema *schema = binding->schema;
    if (rule->field_count == 0) {
        return true;
    }
    bool has_layout = schema != NULL && !schema->layout_unknown;
    if (!has_layout || !fits(router, bound, schema)) {
        bound->fit = has_layout ? FIT_MISMATCH : FIT_NO_SCHEMA;
        return true;
    }
    struct field_path wanted[RULE_MAX_FIELDS];
    struct bound_field *fields = arena_array(&router->arena, rule->field_count, sizeof *fields);
    if (fields == NULL) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i < rule->field_count; i++) {
        struct field_path *path = &wanted[count];
        size_t last = 0;
        *path = *rule->fields[i]->path;
        if (field_path_resolve(path, schema, &last) == FIELD_PATH_FOUND) {
            const struct schema_field *layout = &schema->fields[path->steps[last].field];
            bound->required |= (uint64_t)!layout->is_optional << count;
            fields[i] = (struct bound_field){layout, count++, field_is_unsigned(layout)};
        }
    }
    bound->fields = fields;
    if (count > 0) {
        bound->plan = plan_create(&router->arena, schema, binding->pointer_size, wanted, count);
    }
    return count == 0 || bound->plan != NULL;
}

static bool has_filters(const struct provider *provider)
{
    return provider->level != 0 || provider->any != 0 || provider->all != 0 ||
           provider->pid_count > 0;
}

static struct binding *bind_event(struct router *router, const struct event *event,
                                  const struct schema *schema)
{
    size_t count = 0;
    for (const struct rule *rule = router->set->rules; rule != NULL; rule = rule->next) {
        count += find_selector(rule, event, schema) != NULL;
    }
    struct binding *binding =
        arena_alloc(&router->arena, sizeof *binding + count * sizeof(struct bound_rule));
    if (binding == NULL) {
        return NULL;
    }
    binding->schema = schema;
    binding->pointer_size = event->pointer_size;
    for (enum action action = ACTION_PUT; action <= ACTION_DELETE; action++) {
        for (const struct rule *rule = router->set->rules; rule != NULL; rule = rule->next) {
            const struct selector *from =
                rule->action == action ? find_selector(rule, event, schema) : NULL;
            if (from == NULL) {
                continue;
            }
            struct bound_rule *bound = &binding->rules[binding->count++];
            *bound = (struct bound_rule){.rule = rule,
                                         .provider = from->provider,
                                         .has_filters = has_filters(from->provider)};
            if (!bind_rule(router, binding, bound)) {
                return NULL;
            }
        }
    }
    return binding;
}

static struct binding *find_binding(struct router *router, const struct route *route,
                                    const struct event *event, const struct schema *schema)
{
    uint32_t id = event->kind == EVENT_KIND_TRACELOGGING ? UINT32_MAX : event->id;
    struct binding_key key = {route, schema, id, event->pointer_size};
    struct binding **known = map_find(&router->bindings, &key, sizeof key);
    if (known != NULL) {
        return *known;
    }
    struct binding *binding = router->arena.bytes < mem_scale(MAX_BINDING_BYTES)
                                  ? bind_event(router, event, schema)
                                  : NULL;
    known = binding == NULL ? NULL : map_insert(&router->bindings, &key, sizeof key);
    if (known == NULL) {
        router->unbound++;
        return NULL;
    }
    *known = binding;
    return binding;
}

NOT_INLINED static const struct binding *
find_by_name(struct router *router, const struct route *route, const struct event *event)
{
    return find_binding(router, route, event, catalog_find(router->catalog, event));
}

NOT_INLINED static const struct binding *find_by_id(struct router *router, struct route *route,
                                                    const struct event *event)
{
    bool is_lasting = false;
    const struct schema *schema = catalog_find_lasting(router->catalog, event, &is_lasting);
    struct binding *binding = route->by_id[event->id];
    if (binding->schema != schema || binding->pointer_size != event->pointer_size) {
        binding = find_binding(router, route, event, schema);
        route->by_id[event->id] = binding != NULL ? binding : &not_bound_yet;
    }
    if (binding != NULL && is_lasting) {
        binding->kind = event->kind;
        binding->version = event->version;
        binding->session = event->session;
        binding->generation = *router->generation;
    }
    return binding;
}

const struct binding *router_find(struct router *router, const struct event *event)
{
    struct route *route = find_route(router, event->provider);
    if (event->kind == EVENT_KIND_TRACELOGGING) {
        return route->wants_names || router->matches_by_name ? find_by_name(router, route, event)
                                                             : NULL;
    }
    const struct binding *last = event->id < route->id_count ? route->by_id[event->id] : NULL;
    if (last == NULL || (last->generation == *router->generation &&
                         last->version == event->version && last->session == event->session &&
                         last->kind == event->kind && last->pointer_size == event->pointer_size)) {
        return last;
    }
    return find_by_id(router, route, event);
}

uint64_t router_unbound_count(const struct router *router)
{
    return router->unbound;
}

static void log_if_unseen(const struct router *router, const struct selector *from)
{
    struct suggestion nearest = suggestion_for(from->event_name);
    for (const struct binding **known = map_oldest(&router->bindings); known != NULL;
         known = map_newer(known)) {
        const struct schema *schema = (*known)->schema;
        if (schema == NULL || schema->kind != EVENT_KIND_TRACELOGGING) {
            continue;
        }
        const char *name = catalog_provider_name(router->catalog, &schema->provider);
        if (guid_equal(&schema->provider, &from->provider->guid) ||
            (name != NULL && text_equal_nocase(name, from->provider->name))) {
            suggestion_offer(&nearest, schema->name);
        }
    }
    if (nearest.best != NULL && nearest.distance > 0) {
        struct error note;
        node_fail(from->node, &note, "%s logged no event '%s'", from->provider->name,
                  from->event_name);
        suggestion_append(&nearest, &note);
        log_warning("%s", note.message);
    }
}

void router_log_unseen_names(const struct router *router)
{
    for (const struct rule *rule = router->set->rules; rule != NULL; rule = rule->next) {
        for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
            if (rule->is_active && from->kind == SELECT_NAME) {
                log_if_unseen(router, from);
            }
        }
    }
}
