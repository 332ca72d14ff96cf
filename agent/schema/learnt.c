#include "schema/learnt.h"

#include "event/classes.h"
#include "schema/event_info.h"
#include "schema/layout.h"
#include "schema/tracelogging.h"

enum { EVENT_INFO_OPCODE = 32, MAP_INFO_OPCODE = 33 }; /* Of class_metadata. */

static schema_parser parse_event_info;
static schema_parser parse_metadata;

void learnt_init(struct learnt *learnt)
{
    learnt->generation = 1;
    schema_store_init(&learnt->embedded, parse_event_info, &learnt->maps);
    map_store_init(&learnt->maps);
    schema_store_init(&learnt->tracelogging, parse_metadata, NULL);
    event_sources_init(&learnt->event_sources);
    map_init(&learnt->bindings, sizeof(const struct schema *));
    map_init(&learnt->names, sizeof(const char *));
}

void learnt_deinit(struct learnt *learnt)
{
    arena_deinit(&learnt->name_texts);
    map_deinit(&learnt->names);
    map_deinit(&learnt->bindings);
    buffer_deinit(&learnt->description);
    event_sources_deinit(&learnt->event_sources);
    schema_store_deinit(&learnt->tracelogging);
    schema_store_deinit(&learnt->embedded);
    map_store_deinit(&learnt->maps);
}

/* The first name stays. False if there was no room for it. */
static bool learn_name(struct learnt *learnt, const struct guid *provider, struct cursor name)
{
    if (name.left == 0 || learnt_provider_name(learnt, provider) != NULL) {
        return true;
    }
    const char **slot = learnt->names.count == LEARNT_MAX_NAMES
                            ? NULL
                            : map_insert(&learnt->names, provider, sizeof *provider);
    if (slot == NULL) {
        return false;
    }
    *slot = layout_copy_name(&learnt->name_texts, name.next, name.left);
    if (*slot == NULL) {
        map_remove(&learnt->names, slot);
        return false;
    }
    return true;
}

static void observe_traits(struct learnt *learnt, const struct event *event)
{
    struct guid *named = &learnt->named[learnt_cache_index(event->provider, 0, LEARNT_CACHE_BITS)];
    struct cursor traits;
    struct cursor name;
    if (!guid_equal(named, event->provider) &&
        event_find_extended(event, EVENT_EXTENDED_PROVIDER_TRAITS, &traits) &&
        tracelogging_provider_name(traits, &name) && name.left > 0) {
        learnt->refused += !learn_name(learnt, event->provider, name);
        *named = *event->provider;
    }
}

static bool parse_event_info(void *maps, const struct event *event, struct arena *arena,
                             struct schema *schema, struct error *err)
{
    return event_info_parse(arena, maps, cursor_over(event->payload, event->payload_size), schema,
                            err);
}

/* Traces from different hosts may describe one event differently, so each keeps its own. */
static bool bind_schema(struct learnt *learnt, const struct schema *schema, uint16_t session)
{
    struct schema_key key = schema_key_of(schema);
    key.session = session;
    const struct schema **slot = map_find(&learnt->bindings, &key, sizeof key);
    if (slot == NULL && learnt->bindings.count < LEARNT_MAX_BINDINGS) {
        slot = map_insert(&learnt->bindings, &key, sizeof key);
    }
    if (slot != NULL && *slot != schema) {
        *slot = schema;
        learnt->generation++;
    }
    return slot != NULL;
}

static void observe_event_info(struct learnt *learnt, const struct event *event)
{
    struct cursor info = cursor_over(event->payload, event->payload_size);
    const struct stored_schema *stored = schema_store_get(&learnt->embedded, info, event);
    if (stored == NULL || !stored->is_valid) {
        return;
    }
    char text[SCHEMA_MAX_NAME_BYTES];
    struct cursor name = cursor_over(text, event_info_provider_name(info, text));
    learnt->refused += !bind_schema(learnt, &stored->schema, event->session) ||
                       !bind_schema(learnt, &stored->schema, LEARNT_ANY_SESSION);
    learnt->refused += !learn_name(learnt, &stored->schema.provider, name);
}

static void observe_metadata(struct learnt *learnt, const struct event *event)
{
    if (event->id == EVENT_INFO_OPCODE) {
        observe_event_info(learnt, event);
    } else {
        learnt->refused +=
            !map_store_add(&learnt->maps, cursor_over(event->payload, event->payload_size));
    }
}

static void observe_chunk(struct learnt *learnt, const struct event *event)
{
    if (!event_sources_add_chunk(&learnt->event_sources, event)) {
        return;
    }
    learnt->generation++;
    const struct schema_set *set = event_sources_find(&learnt->event_sources, event);
    if (set != NULL) {
        const char *name = schema_set_provider_name(set, event->provider);
        learnt->refused += !learn_name(learnt, event->provider, cursor_over(name, strlen(name)));
    }
}

NOT_INLINED static void observe(struct learnt *learnt, const struct event *event)
{
    if (event->extended_size != 0) {
        observe_traits(learnt, event);
    }
    if ((event->id == EVENT_INFO_OPCODE || event->id == MAP_INFO_OPCODE) &&
        !learnt->ignores_embedded && event_is_class(event, &class_metadata)) {
        observe_metadata(learnt, event);
    } else if (event->id == EVENT_SOURCE_CHUNK_ID && event->kind == EVENT_KIND_MANIFEST &&
               event->opcode == EVENT_SOURCE_CHUNK_OPCODE) {
        observe_chunk(learnt, event);
    }
}

void learnt_observe(struct learnt *learnt, const struct event *event)
{
    if (event->extended_size != 0 || event->id == EVENT_INFO_OPCODE ||
        event->id == MAP_INFO_OPCODE || event->id == EVENT_SOURCE_CHUNK_ID) {
        observe(learnt, event);
    }
}

void learnt_add_interest(struct sieve *sieve)
{
    sieve_add(sieve, &class_metadata, EVENT_INFO_OPCODE);
    sieve_add(sieve, &class_metadata, MAP_INFO_OPCODE);
    sieve_add(sieve, NULL, EVENT_SOURCE_CHUNK_ID);
}

const struct schema *learnt_find_embedded(const struct learnt *learnt, struct schema_key key)
{
    const struct schema **slot = map_find(&learnt->bindings, &key, sizeof key);
    return slot == NULL ? NULL : *slot;
}

static bool parse_metadata(void *context, const struct event *event, struct arena *arena,
                           struct schema *schema, struct error *err)
{
    (void)context;
    *schema = (struct schema){.provider = *event->provider,
                              .source = SCHEMA_SOURCE_TRACELOGGING,
                              .task = event->task,
                              .channel = event->channel,
                              .kind = EVENT_KIND_TRACELOGGING,
                              .version = event->version,
                              .level = event->level,
                              .opcode = event->opcode,
                              .keywords = event->keywords};
    struct cursor metadata = {0};
    event_find_extended(event, EVENT_EXTENDED_METADATA, &metadata);
    return tracelogging_parse(arena, metadata, schema, err);
}

static bool describes(const struct stored_schema *stored, const struct guid *provider,
                      struct cursor metadata)
{
    return stored != NULL && stored->description.left == sizeof *provider + metadata.left &&
           memcmp(stored->description.next, provider, sizeof *provider) == 0 &&
           memcmp(stored->description.next + sizeof *provider, metadata.next, metadata.left) == 0;
}

static const struct stored_schema *store_metadata(struct learnt *learnt, const struct event *event,
                                                  struct cursor metadata)
{
    struct buffer *description = &learnt->description;
    buffer_truncate(description, 0);
    buffer_append(description, event->provider, sizeof *event->provider);
    buffer_append(description, metadata.next, metadata.left);
    if (description->failed) {
        buffer_deinit(description);
        learnt->refused++;
        return NULL;
    }
    return schema_store_get(&learnt->tracelogging,
                            cursor_over(description->data, description->length), event);
}

/* The size and the start of the name, which tell most events of a provider apart. */
static uint64_t sample_of(struct cursor metadata)
{
    uint64_t sample = metadata.left;
    for (size_t i = 0; i < 4; i++) {
        sample = sample * 31 + cursor_u64le(&metadata);
    }
    return sample;
}

const struct schema *learnt_find_tracelogging(struct learnt *learnt, const struct event *event)
{
    struct cursor metadata;
    if (!event_find_extended(event, EVENT_EXTENDED_METADATA, &metadata)) {
        return NULL;
    }
    size_t index = learnt_cache_index(event->provider, sample_of(metadata), LEARNT_CACHE_BITS);
    if (!describes(learnt->recent[index], event->provider, metadata)) {
        learnt->recent[index] = store_metadata(learnt, event, metadata);
    }
    const struct stored_schema *stored = learnt->recent[index];
    return stored != NULL && stored->is_valid ? &stored->schema : NULL;
}

const char *learnt_provider_name(const struct learnt *learnt, const struct guid *guid)
{
    const char **slot = map_find(&learnt->names, guid, sizeof *guid);
    return slot == NULL ? NULL : *slot;
}

uint64_t learnt_refused_count(const struct learnt *learnt)
{
    return learnt->refused + learnt->embedded.refused + learnt->tracelogging.refused +
           learnt->event_sources.refused;
}
