#include "draft/survey.h"

#include "base/mem.h"
#include "base/text.h"
#include "draft/labels.h"
#include "draft/quoting.h"
#include "schema/decoder.h"

enum { EVENT_SOURCE_MANIFEST_ID = 65534, MAX_NAME_BYTES = 128 };

/* Below the bits that stand for channels and for EventSource's sessions. */
#define OWN_KEYWORDS ((UINT64_C(1) << 44) - 1)

bool survey_init(struct survey *survey, struct catalog *catalog, struct error *err)
{
    *survey = (struct survey){.catalog = catalog,
                              .builtin = catalog_create(err),
                              .hash_key = hash_random_key(),
                              .decoder = mem_alloc(sizeof *survey->decoder)};
    map_init(&survey->providers, sizeof(struct survey_provider));
    map_init(&survey->kinds, sizeof(struct survey_kind));
    return survey->builtin != NULL && (survey->decoder != NULL || error_no_memory(err));
}

void survey_deinit(struct survey *survey)
{
    catalog_destroy(survey->builtin);
    map_deinit(&survey->providers);
    map_deinit(&survey->kinds);
    arena_deinit(&survey->arena);
    mem_free(survey->decoder);
}

static void note_layout(void *context, const struct schema *schema)
{
    *(bool *)context |= !schema->layout_unknown;
}

bool survey_add_provider(struct survey *survey, const struct guid *guid, const char *name,
                         struct error *err)
{
    struct survey_provider *provider = map_insert(&survey->providers, guid, sizeof *guid);
    if (provider == NULL) {
        return error_no_memory(err);
    }
    const char *known_as = catalog_provider_name(survey->builtin, guid);
    *provider = (struct survey_provider){
        .guid = *guid,
        .name = known_as != NULL ? known_as : name,
        .is_kernel_class = known_as != NULL && text_starts_with(known_as, "kernel/"),
        .index = survey->providers.count - 1,
    };
    catalog_visit_schemas(survey->catalog, guid, note_layout, &provider->refuses_names);
    return true;
}

const struct survey_field *survey_find_field(const struct survey_kind *kind, const char *name)
{
    for (size_t i = 0; i < kind->field_count; i++) {
        if (kind->fields[i].is_usable && strcmp(kind->fields[i].schema->name, name) == 0) {
            return &kind->fields[i];
        }
    }
    return NULL;
}

/* An expression must be able to name it, and so must a test's event, whose keys ignore case. */
static bool can_name_field(const struct schema *schema, size_t index)
{
    const char *name = schema->fields[index].name;
    bool ok = name[0] != '\0' && name[0] != '$' && strpbrk(name, "`.[:") == NULL &&
              quoting_can_keep(name) && strlen(name) <= MAX_NAME_BYTES &&
              !text_equal_nocase(name, "from");
    for (size_t i = 0; ok && i < schema->top_count; i++) {
        ok = i == index || !text_equal_nocase(schema->fields[i].name, name);
    }
    return ok;
}

static void take_fields(struct survey *survey, struct survey_kind *kind,
                        const struct schema *schema)
{
    size_t room = schema->top_count < SURVEY_MAX_FIELDS ? schema->top_count : SURVEY_MAX_FIELDS;
    kind->fields = arena_array(&survey->arena, room, sizeof *kind->fields);
    survey->has_failed |= kind->fields == NULL;
    for (size_t i = 0; kind->fields != NULL && i < room; i++) {
        const struct schema_field *field = &schema->fields[i];
        if (schema_field_type(field) != VALUE_NULL && !field->is_extent &&
            can_name_field(schema, i)) {
            kind->fields[kind->field_count++] =
                (struct survey_field){.schema = field, .is_usable = true};
        }
    }
}

static void keep_common_fields(struct survey_kind *kind, const struct schema *schema)
{
    for (size_t i = 0; i < kind->field_count; i++) {
        const struct schema_field *own = kind->fields[i].schema;
        int index = schema_find_field(schema, own->name);
        kind->fields[i].is_usable &=
            index >= 0 && schema_field_type(&schema->fields[index]) == schema_field_type(own);
    }
}

static void compare_known(void *context, const struct schema *schema)
{
    struct survey_kind *kind = context;
    if (schema->id == kind->id && !schema->layout_unknown) {
        keep_common_fields(kind, schema);
    }
}

static void compare_builtin(void *context, const struct schema *schema)
{
    struct survey_kind *kind = context;
    kind->is_builtin |= schema->id == kind->id;
    compare_known(kind, schema);
}

/* What an event's header and a schema both tell. */
struct heading {
    const struct guid *provider;
    const struct schema *schema; /* May be NULL. */
    uint64_t keywords;
    uint16_t id;
    uint16_t task;
    uint8_t kind;
    uint8_t opcode;
    uint8_t level;
};

static bool can_select(const struct survey_provider *provider, const struct heading *heading)
{
    const struct schema *schema = heading->schema;
    if (provider->is_kernel_class) {
        return schema != NULL && schema->keywords != 0;
    }
    if (heading->kind != EVENT_KIND_TRACELOGGING) {
        /* The GUID in other classic events and in WPP messages is not one that can be enabled. */
        return heading->kind == EVENT_KIND_MANIFEST && heading->id != EVENT_SOURCE_MANIFEST_ID;
    }
    size_t length = schema == NULL ? 0 : strlen(schema->name);
    return length > 0 && length <= MAX_NAME_BYTES && !provider->refuses_names &&
           quoting_can_keep(schema->name) && !ascii_is_digit(schema->name[0]) &&
           strchr(schema->name, '|') == NULL && schema->name[0] != ' ' &&
           schema->name[length - 1] != ' ';
}

static void open_kind(struct survey *survey, struct survey_kind *kind,
                      const struct heading *heading)
{
    kind->name = heading->schema != NULL ? heading->schema->name : "";
    kind->id = heading->id;
    kind->task = heading->task;
    kind->opcode = heading->opcode;
    kind->is_named = heading->kind == EVENT_KIND_TRACELOGGING;
    if (heading->schema != NULL) {
        take_fields(survey, kind, heading->schema);
    }
    if (!kind->is_named) {
        catalog_visit_schemas(survey->catalog, heading->provider, compare_known, kind);
        catalog_visit_schemas(survey->builtin, heading->provider, compare_builtin, kind);
        return;
    }
    for (struct survey_kind *other = map_oldest(&survey->kinds); other != kind;
         other = map_newer(other)) {
        if (other->provider == kind->provider && other->is_named &&
            text_equal_nocase(other->name, kind->name)) {
            other->shares_name = kind->shares_name = true;
        }
    }
}

static void note_heading(struct survey_kind *kind, const struct heading *heading)
{
    uint64_t own = heading->keywords & OWN_KEYWORDS;
    if ((kind->keywords & heading->keywords) == 0) {
        kind->keywords |= own != 0 ? own & (0 - own) : heading->keywords;
    }
    kind->level = heading->level > kind->level ? heading->level : kind->level;
    if (heading->schema != NULL && heading->schema != kind->last_schema) {
        keep_common_fields(kind, heading->schema);
        kind->last_schema = heading->schema;
    }
}

static struct survey_kind *find_kind(struct survey *survey, const struct survey_provider *provider,
                                     const struct heading *heading, bool may_add)
{
    struct {
        size_t provider;
        uint16_t number;
        char name[MAX_NAME_BYTES];
    } key;
    if (!can_select(provider, heading)) {
        return NULL;
    }
    bool is_named = heading->kind == EVENT_KIND_TRACELOGGING;
    key.provider = provider->index;
    key.number = is_named ? heading->opcode : heading->id;
    char *end = key.name;
    for (const char *c = is_named ? heading->schema->name : ""; *c != '\0'; c++) {
        *end++ = ascii_lower(*c);
    }
    size_t length = (size_t)(end - (char *)&key);
    struct survey_kind *kind = map_find(&survey->kinds, &key, length);
    if (kind == NULL && may_add && survey->kinds.count == SURVEY_MAX_KINDS) {
        survey->unlisted++;
    } else if (kind == NULL && may_add) {
        kind = map_insert(&survey->kinds, &key, length);
        survey->has_failed |= kind == NULL;
        if (kind != NULL) {
            kind->provider = provider;
            open_kind(survey, kind, heading);
        }
    }
    if (kind != NULL) {
        note_heading(kind, heading);
    }
    return kind;
}

static void read_schema(void *context, const struct schema *schema)
{
    struct survey *survey = context;
    struct heading heading = {&schema->provider, schema,       schema->keywords, schema->id,
                              schema->task,      schema->kind, schema->opcode,   schema->level};
    find_kind(survey, map_find(&survey->providers, &schema->provider, sizeof schema->provider),
              &heading, true);
}

bool survey_read_schemas(struct survey *survey, struct error *err)
{
    for (const struct survey_provider *provider = map_oldest(&survey->providers); provider != NULL;
         provider = map_newer(provider)) {
        catalog_visit_schemas(survey->catalog, &provider->guid, read_schema, survey);
    }
    return !survey->has_failed || error_no_memory(err);
}

struct sampler {
    const struct survey *survey;
    struct survey_sample sample;
    size_t depth;
};

static void sample_field(void *context, const struct decoded *decoded)
{
    struct sampler *sampler = context;
    const struct survey_kind *kind = sampler->sample.kind;
    const struct survey_field *field =
        sampler->depth == 0 ? survey_find_field(kind, decoded->field->name) : NULL;
    if (field == NULL) {
        return;
    }
    struct value value = decoded->value;
    const struct hash_key *key = &sampler->survey->hash_key;
    size_t index = (size_t)(field - kind->fields);
    sampler->sample.hashes[index] =
        1 | (value_has_bytes(value) ? hash_bytes(key, value.bytes, value.length)
                                    : hash_bytes(key, &value.u, sizeof value.u));
    if (value.type == VALUE_STR && !field->has_odd_text &&
        !labels_is_plain_text(value.text, value.length)) {
        sampler->sample.odd_texts |= UINT64_C(1) << index;
    }
}

static void descend(void *context, const struct schema_field *field)
{
    (void)field;
    ((struct sampler *)context)->depth++;
}

static void ascend(void *context, const struct schema_field *field)
{
    (void)field;
    ((struct sampler *)context)->depth--;
}

static void sample_event(struct survey *survey, const struct event *event,
                         void (*visit)(void *context, const struct survey_sample *sample),
                         void *context)
{
    static const struct decoder_visitor visitor = {sample_field, descend, ascend, descend, ascend};
    const struct survey_provider *provider =
        map_find(&survey->providers, event->provider, sizeof *event->provider);
    if (provider == NULL) {
        return;
    }
    const struct schema *schema = catalog_find(survey->catalog, event);
    struct heading heading = {event->provider, schema,      event->keywords, event->id,
                              event->task,     event->kind, event->opcode,   event->level};
    struct survey_kind *kind = find_kind(survey, provider, &heading, !survey->has_events);
    if (kind != NULL) {
        struct sampler sampler = {survey, {.event = event, .kind = kind}, 0};
        if (schema != NULL && kind->field_count > 0) {
            decoder_walk(survey->decoder, schema, event, &visitor, &sampler);
        }
        visit(context, &sampler.sample);
    }
}

bool survey_visit_events(struct survey *survey, const struct feed *feed,
                         void (*visit)(void *context, const struct survey_sample *sample),
                         void *context, struct error *err)
{
    struct feed again = {0};
    bool ok = feed_open_again(&again, feed, err);
    const struct event *event = NULL;
    for (uint64_t count = 1; ok && (event = feed_next(&again)) != NULL; count++) {
        sample_event(survey, event, visit, context);
        if (count % FEED_EVENTS_PER_TURN == 0) {
            feed_show_progress(&again);
        }
    }
    ok = ok && feed_check(&again, err);
    feed_close(&again);
    return ok && (!survey->has_failed || error_no_memory(err));
}

static void note_value(struct survey_field *field, uint64_t hash)
{
    if (field->value_count > SURVEY_MAX_VALUES) {
        return;
    }
    for (size_t i = 0; i < field->value_count; i++) {
        if (field->hashes[i] == hash) {
            return;
        }
    }
    if (field->value_count < SURVEY_MAX_VALUES) {
        field->hashes[field->value_count] = hash;
    }
    field->value_count++;
}

static void count_sample(void *context, const struct survey_sample *sample)
{
    (void)context;
    struct survey_kind *kind = sample->kind;
    kind->count++;
    for (size_t i = 0; i < kind->field_count; i++) {
        kind->fields[i].is_usable &= sample->hashes[i] != 0;
        kind->fields[i].has_odd_text |= (sample->odd_texts >> i & 1) != 0;
        note_value(&kind->fields[i], sample->hashes[i]);
    }
}

bool survey_read_events(struct survey *survey, const struct feed *feed, struct error *err)
{
    bool ok = survey_visit_events(survey, feed, count_sample, NULL, err);
    survey->has_events = true;
    return ok;
}
