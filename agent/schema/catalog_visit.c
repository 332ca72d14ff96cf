/* catalog_visit.c: the part of catalog.h that lists what is known. */
#include "schema/catalog_state.h"
#include "schema/term_map.h"

struct visit {
    const struct catalog *catalog;
    const struct guid *provider; /* NULL for all of them. */
    bool with_learnt;
    void (*call)(void *context, const struct schema *schema);
    void *context;
};

static bool is_wanted(const struct visit *visit, const struct schema *schema)
{
    return visit->provider == NULL || guid_equal(&schema->provider, visit->provider);
}

static const struct schema *in_effect(const struct visit *visit, const struct schema *schema)
{
    struct schema_key key = schema_key_of(schema);
    key.session = LEARNT_ANY_SESSION;
    return catalog_choose(visit->catalog, key,
                          visit->with_learnt ? learnt_find_embedded(&visit->catalog->learnt, key)
                                             : NULL);
}

static void visit_configured(const struct visit *visit)
{
    const struct catalog *catalog = visit->catalog;
    const struct schema_set *sets[] = {&catalog->user, &catalog->installed, &catalog->builtin};
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        for (const struct schema **slot = map_oldest(&sets[i]->schemas); slot != NULL;
             slot = map_newer(slot)) {
            if (is_wanted(visit, *slot) && in_effect(visit, *slot) == *slot) {
                visit->call(visit->context, *slot);
            }
        }
    }
}

static void visit_embedded(const struct visit *visit)
{
    const struct map *bindings = &visit->catalog->learnt.bindings;
    for (const struct schema **slot = map_oldest(bindings); slot != NULL; slot = map_newer(slot)) {
        struct schema_key key;
        size_t length = 0;
        memcpy(&key, map_key(bindings, slot, &length), sizeof key);
        if (key.session == LEARNT_ANY_SESSION && is_wanted(visit, *slot) &&
            in_effect(visit, *slot) == *slot) {
            visit->call(visit->context, *slot);
        }
    }
}

static bool is_sent_first(const struct event_sources *sources, const struct schema *schema)
{
    const struct schema *first = NULL;
    for (const struct schema_set *set = event_sources_next(sources, NULL); first == NULL;
         set = event_sources_next(sources, set)) {
        first = schema_set_find(set, schema_key_of(schema));
    }
    return first == schema;
}

static void visit_sent(const struct visit *visit)
{
    const struct event_sources *sources = &visit->catalog->learnt.event_sources;
    for (const struct schema_set *set = event_sources_next(sources, NULL); set != NULL;
         set = event_sources_next(sources, set)) {
        for (const struct schema **slot = map_oldest(&set->schemas); slot != NULL;
             slot = map_newer(slot)) {
            if (is_wanted(visit, *slot) && in_effect(visit, *slot) == NULL &&
                is_sent_first(sources, *slot)) {
                visit->call(visit->context, *slot);
            }
        }
    }
}

static void visit_all(const struct visit *visit)
{
    visit_configured(visit);
    visit_embedded(visit);
    visit_sent(visit);
    for (const struct stored_schema *stored =
             map_oldest(&visit->catalog->learnt.tracelogging.entries);
         stored != NULL; stored = map_newer(stored)) {
        if (stored->is_valid && is_wanted(visit, &stored->schema)) {
            visit->call(visit->context, &stored->schema);
        }
    }
}

void catalog_visit_schemas(const struct catalog *catalog, const struct guid *provider,
                           void (*visit)(void *context, const struct schema *schema), void *context)
{
    visit_configured(&(struct visit){catalog, provider, false, visit, context});
}

void catalog_visit_all_schemas(const struct catalog *catalog, const struct guid *provider,
                               void (*visit)(void *context, const struct schema *schema),
                               void *context)
{
    visit_all(&(struct visit){catalog, provider, true, visit, context});
}

struct providers {
    struct map seen;
    bool failed;
};

static void note_provider(struct providers *providers, const void *guid)
{
    providers->failed |= map_find(&providers->seen, guid, sizeof(struct guid)) == NULL &&
                         map_insert(&providers->seen, guid, sizeof(struct guid)) == NULL;
}

static void note_provider_of(void *context, const struct schema *schema)
{
    note_provider(context, &schema->provider);
}

bool catalog_visit_providers(const struct catalog *catalog,
                             void (*visit)(void *context, const struct guid *provider,
                                           const char *name),
                             void *context)
{
    const struct map *named[] = {&catalog->user.providers, &catalog->installed.providers,
                                 &catalog->builtin.providers, &catalog->learnt.names};
    struct providers providers = {0};
    size_t length = 0;
    map_init(&providers.seen, sizeof(bool));
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        for (const void *at = map_oldest(named[i]); at != NULL; at = map_newer(at)) {
            note_provider(&providers, map_key(named[i], at, &length));
        }
    }
    visit_all(&(struct visit){catalog, NULL, true, note_provider_of, &providers});
    for (const void *at = map_oldest(&providers.seen); at != NULL && !providers.failed;
         at = map_newer(at)) {
        struct guid guid;
        memcpy(&guid, map_key(&providers.seen, at, &length), sizeof guid);
        visit(context, &guid, catalog_provider_name(catalog, &guid));
    }
    map_deinit(&providers.seen);
    return !providers.failed;
}

struct terms {
    enum schema_term_kind kind;
    struct buffer list; /* Of struct schema_term, with repeats. */
};

static void note_term(struct terms *terms, enum schema_term_kind kind, uint64_t value,
                      const char *name)
{
    if (kind == terms->kind && name != NULL && (kind != SCHEMA_TERM_KEYWORD || value != 0)) {
        buffer_append(&terms->list, &(struct schema_term){value, name}, sizeof(struct schema_term));
    }
}

static void note_terms_of(void *context, const struct schema *schema)
{
    note_term(context, SCHEMA_TERM_LEVEL, schema->level, schema->level_name);
    note_term(context, SCHEMA_TERM_TASK, schema->task, schema->task_name);
    note_term(context, SCHEMA_TERM_OPCODE, schema->opcode, schema->opcode_name);
    note_term(context, SCHEMA_TERM_CHANNEL, schema->channel, schema->channel_name);
    for (size_t i = 0; i < schema->keyword_count; i++) {
        const struct schema_term *keyword = &schema->keyword_names[i];
        note_term(context, SCHEMA_TERM_KEYWORD, keyword->value, keyword->name);
    }
}

static void note_declared(struct terms *terms, const struct schema_set *set,
                          const struct guid *provider)
{
    for (const struct declared_term *at = set->terms; at != NULL; at = at->next) {
        if (guid_equal(&at->provider, provider)) {
            note_term(terms, at->kind, at->term.value, at->term.name);
        }
    }
}

bool catalog_visit_terms(const struct catalog *catalog, const struct guid *provider,
                         enum schema_term_kind kind,
                         void (*visit)(void *context, const struct schema_term *term),
                         void *context)
{
    const struct event_sources *sources = &catalog->learnt.event_sources;
    struct terms terms = {.kind = kind};
    note_declared(&terms, &catalog->user, provider);
    note_declared(&terms, &catalog->installed, provider);
    for (const struct schema_set *set = event_sources_next(sources, NULL); set != NULL;
         set = event_sources_next(sources, set)) {
        note_declared(&terms, set, provider);
    }
    catalog_visit_all_schemas(catalog, provider, note_terms_of, &terms);

    bool ok = !terms.list.failed;
    struct schema_term *list = (void *)terms.list.data;
    size_t count = ok ? terms.list.length / sizeof *list : 0;
    term_map_sort(list, count);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || list[i].value != list[i - 1].value ||
            strcmp(list[i].name, list[i - 1].name) != 0) {
            visit(context, &list[i]);
        }
    }
    buffer_deinit(&terms.list);
    return ok;
}
