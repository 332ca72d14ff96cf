#include "schema/manifest.h"

#include <inttypes.h>

#include "base/file.h"
#include "schema/manifest_names.h"
#include "schema/manifest_template.h"
#include "schema/number.h"
#include "schema/schema_files.h"

struct reader {
    struct schema_set *set;
    struct schema blank; /* What the events of one provider share. */
    struct manifest_text texts;
    struct manifest_names names;
    size_t max_fields;
    size_t field_count;
    struct error *err;
    const struct xml_element *culprit; /* What an error is about. */
    struct buffer event_name;
};

static bool read_term(struct reader *reader, const struct xml_element *event, const char *attribute,
                      struct schema_term *term)
{
    const char *name = xml_attribute_or_empty(event, attribute);
    return number_parse(name, UINT8_MAX, &term->value) ||
           manifest_names_find_term(&reader->names, attribute,
                                    xml_attribute_or_empty(event, "task"), name, strlen(name),
                                    term);
}

static bool read_terms(struct reader *reader, const struct xml_element *event,
                       struct schema *schema)
{
    struct schema_term level = {0};
    struct schema_term opcode = {0};
    struct schema_term task = {0};
    struct schema_term channel = {0};
    bool ok =
        read_term(reader, event, "level", &level) && read_term(reader, event, "opcode", &opcode) &&
        read_term(reader, event, "task", &task) && read_term(reader, event, "channel", &channel);
    schema->level = (uint8_t)level.value;
    schema->level_name = level.name;
    schema->opcode = (uint8_t)opcode.value;
    schema->opcode_name = opcode.name;
    schema->task = (uint16_t)task.value;
    schema->task_name = task.name;
    schema->channel = (uint8_t)channel.value;
    schema->channel_name = channel.name;
    return ok;
}

static bool read_keywords(struct reader *reader, const char *names, struct schema *schema)
{
    struct schema_term named[64];
    size_t count = 0;
    for (names += strspn(names, " "); *names != '\0'; names += strspn(names, " ")) {
        size_t length = strcspn(names, " ");
        struct schema_term keyword = {0};
        if (!manifest_names_find_term(&reader->names, "keyword", "", names, length, &keyword)) {
            return false;
        }
        if (keyword.name != NULL && count < COUNT_OF(named)) {
            named[count++] = keyword;
        }
        schema->keywords |= keyword.value;
        names += length;
    }
    struct schema_term *copy = arena_array(&reader->set->arena, count, sizeof *copy);
    if (copy == NULL) {
        return error_no_memory(reader->err);
    }
    schema->keyword_names = memcpy(copy, named, count * sizeof *copy);
    schema->keyword_count = count;
    return true;
}

/* The event's own name, else Task/Opcode as Windows' tools show it, else its symbol. */
static bool read_name(struct reader *reader, const struct xml_element *event, struct schema *schema)
{
    const char *task = xml_attribute_or_empty(event, "task");
    const char *opcode =
        schema->opcode == 0 ? "" : xml_local_name(xml_attribute_or_empty(event, "opcode"));
    struct buffer *name = &reader->event_name;
    buffer_truncate(name, 0);
    buffer_append_text(name, xml_attribute_or_empty(event, "name"));
    if (name->length == 0 && task[0] != '\0' && strcmp(task, "win:None") != 0) {
        buffer_printf(name, "%s%s%s", task, opcode[0] == '\0' ? "" : "/", opcode);
    }
    if (name->length == 0) {
        const char *symbol = xml_attribute(event, "symbol");
        buffer_append_text(name, symbol == NULL ? opcode : symbol);
    }
    schema->name = name->failed ? NULL
                                : layout_copy_name(&reader->set->arena, (const uint8_t *)name->data,
                                                   name->length);
    return schema->name != NULL || error_no_memory(reader->err);
}

static bool read_template(struct reader *reader, const char *name, struct schema *schema)
{
    if (name[0] == '\0') {
        schema->layout_unknown = true;
        return true;
    }
    struct manifest_named *template = manifest_names_find_template(&reader->names, name);
    if (template == NULL) {
        return false;
    }
    if (template->layout.fields == NULL &&
        !manifest_template_read(&reader->texts, template->element, &template->layout,
                                &reader->culprit, reader->err)) {
        return false;
    }
    schema->fields = template->layout.fields;
    schema->top_count = template->layout.top_count;
    reader->field_count += schema->top_count;
    return reader->field_count <= reader->max_fields ||
           error_set(reader->err, ERROR_KIND_USAGE, "the events have more than %zu fields in all",
                     reader->max_fields);
}

/* An export gives a task and keywords that have no name as numbers. */
static bool read_nameless(struct reader *reader, const struct xml_element *event,
                          struct schema *schema)
{
    uint64_t task = schema->task;
    uint64_t keywords = 0;
    bool ok =
        (xml_attribute(event, "etwmeter:task") == NULL ||
         number_read_attribute(event, "etwmeter:task", UINT16_MAX, &task, reader->err)) &&
        (xml_attribute(event, "etwmeter:keywords") == NULL ||
         number_read_attribute(event, "etwmeter:keywords", UINT64_MAX, &keywords, reader->err));
    schema->task = (uint16_t)task;
    schema->keywords |= keywords;
    return ok;
}

static bool read_event(struct reader *reader, const struct xml_element *event)
{
    struct schema schema = reader->blank;
    uint64_t id = 0;
    uint64_t version = 0;
    bool ok = number_read_attribute(event, "value", UINT32_MAX, &id, reader->err) &&
              (xml_attribute(event, "version") == NULL ||
               number_read_attribute(event, "version", UINT8_MAX, &version, reader->err)) &&
              read_terms(reader, event, &schema) &&
              read_keywords(reader, xml_attribute_or_empty(event, "keywords"), &schema) &&
              read_nameless(reader, event, &schema) && read_name(reader, event, &schema) &&
              read_template(reader, xml_attribute_or_empty(event, "template"), &schema);
    schema.id = (uint16_t)id; /* An event log message has severity and facility above its id. */
    schema.version = (uint16_t)version;
    return ok && ((manifest_text_message(&reader->texts, event, &schema.message) &&
                   schema_set_add(reader->set, &schema)) ||
                  error_no_memory(reader->err));
}

static bool read_contents(struct reader *reader, const struct xml_element *provider)
{
    for (const struct xml_element *at = xml_following(provider, provider); at != NULL;
         at = xml_following(at, provider)) {
        reader->culprit = at;
        if (xml_is(at, "provider") && xml_is(at->parent, "events")) {
            return error_set(reader->err, ERROR_KIND_USAGE, "a provider is inside another");
        }
        if (!manifest_names_define(&reader->names, at)) {
            return false;
        }
    }
    for (const struct xml_element *at = provider; at != NULL; at = xml_following(at, provider)) {
        reader->culprit = at;
        if (xml_is(at, "event") && xml_is(at->parent, "events") && !read_event(reader, at)) {
            return false;
        }
    }
    return true;
}

static bool read_provider(struct reader *reader, const struct xml_element *provider)
{
    reader->culprit = provider;
    const char *name = xml_require(provider, "name", reader->err);
    const char *guid_text = name == NULL ? NULL : xml_require(provider, "guid", reader->err);
    struct guid guid;
    if (guid_text == NULL) {
        return false;
    }
    if (!guid_parse(guid_text, &guid)) {
        return error_set(reader->err, ERROR_KIND_USAGE, "'%s' is not a GUID", guid_text);
    }
    if (!schema_set_add_provider(reader->set, &guid, name) ||
        !manifest_text_enter_provider(&reader->texts, provider)) {
        return error_no_memory(reader->err);
    }
    reader->blank.provider = guid;
    manifest_names_init(&reader->names, reader->set, &guid, reader->err);
    bool ok = read_contents(reader, provider);
    manifest_names_deinit(&reader->names);
    return ok;
}

static bool check_format(const struct xml_input *input, const struct xml_element *root,
                         struct error *err)
{
    const char *text = xml_attribute(root, "etwmeter:format");
    uint64_t format = 0;
    return text == NULL || number_parse(text, MANIFEST_EXPORT_FORMAT, &format) ||
           error_set(err, ERROR_KIND_USAGE,
                     "%s: it was exported in format %.20s, and this etwmeter reads format %d; "
                     "use a newer one",
                     input->name, text, MANIFEST_EXPORT_FORMAT);
}

bool manifest_parse(struct schema_set *set, enum schema_source source,
                    const struct xml_input *input, size_t *provider_count, struct error *err)
{
    struct arena tree = {0};
    struct reader reader = {.set = set,
                            .blank = {.kind = EVENT_KIND_MANIFEST, .source = (uint8_t)source},
                            .max_fields = input->max_elements * MANIFEST_FIELDS_PER_ELEMENT,
                            .err = err};
    const struct xml_element *root = xml_parse(&tree, input, err);
    bool ok = root != NULL && check_format(input, root, err) &&
              (manifest_text_init(&reader.texts, &set->arena, root) || error_no_memory(err));
    for (const struct xml_element *at = root; ok && at != NULL; at = xml_following(at, root)) {
        /* Performance counters have <provider> elements too, under <counters>. */
        if (xml_is(at, "provider") && (at == root || xml_is(at->parent, "events"))) {
            ok = read_provider(&reader, at) ||
                 error_wrap(err, "%s:%" PRIu32, input->name, reader.culprit->line);
            ++*provider_count;
        }
    }
    manifest_text_deinit(&reader.texts);
    buffer_deinit(&reader.event_name);
    arena_deinit(&tree);
    return ok;
}

struct load {
    struct schema_set *set;
    size_t provider_count;
};

static bool parse_file(void *context, const char *path, const struct buffer *text,
                       struct error *err)
{
    struct load *load = context;
    struct xml_input input = {path, text->data, text->length, MANIFEST_MAX_ELEMENTS};
    return manifest_parse(load->set, SCHEMA_SOURCE_MANIFEST, &input, &load->provider_count, err);
}

bool manifest_load(struct schema_set *set, const char *path, struct error *err)
{
    static const char *const suffixes[] = {".man", ".xml", NULL};
    struct load load = {.set = set};
    return schema_files_load(&(struct schema_files){"manifest", suffixes, parse_file, &load}, path,
                             err) &&
           (load.provider_count > 0 ||
            error_set(err, ERROR_KIND_USAGE, "%s: %s", path,
                      file_is_folder(path)
                          ? "no *.man or *.xml file in this folder describes an event provider"
                          : "not a manifest: it describes no event provider"));
}
