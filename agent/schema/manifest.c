#include "schema/manifest.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "schema/manifest_template.h"

/* Those that Windows defines for every manifest. */
static const struct {
    const char *element;
    const char *name;
    uint64_t value;
} standard_names[] = {
    {"level", "win:LogAlways", 0},
    {"level", "win:Critical", 1},
    {"level", "win:Error", 2},
    {"level", "win:Warning", 3},
    {"level", "win:Informational", 4},
    {"level", "win:Verbose", 5},
    {"opcode", "win:Info", 0},
    {"opcode", "win:Start", 1},
    {"opcode", "win:Stop", 2},
    {"opcode", "win:DC_Start", 3},
    {"opcode", "win:DC_Stop", 4},
    {"opcode", "win:Extension", 5},
    {"opcode", "win:Reply", 6},
    {"opcode", "win:Resume", 7},
    {"opcode", "win:Suspend", 8},
    {"opcode", "win:Send", 9},
    {"opcode", "win:Receive", 240},
    {"keyword", "win:ResponseTime", UINT64_C(1) << 48},
    {"keyword", "win:WDIContext", UINT64_C(1) << 49},
    {"keyword", "win:WDIDiag", UINT64_C(1) << 50},
    {"keyword", "win:SQM", UINT64_C(1) << 51},
    {"keyword", "win:AuditFailure", UINT64_C(1) << 52},
    {"keyword", "win:AuditSuccess", UINT64_C(1) << 53},
    {"keyword", "win:EventlogClassic", UINT64_C(1) << 55},
};

/* Something that events refer to by name. */
struct definition {
    const struct xml_element *element;
    const char *name;
    uint64_t value;       /* Of a level, opcode or keyword. */
    struct layout layout; /* Of a template, once an event has used it. */
};

struct reader {
    struct schema_set *set;
    struct error *err;
    const struct xml_element *culprit; /* What an error is about. */
    struct map definitions;            /* Those of one provider. */
    struct buffer text;                /* Keys and names are put together here. */
};

/* `task` is the task that an opcode belongs to, or "". */
static struct definition *find_definition(struct reader *reader, const char *element,
                                          const char *task, const char *name, size_t length)
{
    struct buffer *key = &reader->text;
    buffer_truncate(key, 0);
    buffer_append(key, element, strlen(element) + 1);
    buffer_append(key, task, strnlen(task, SCHEMA_MAX_NAME_BYTES));
    buffer_append_char(key, '\0');
    buffer_append(key, name, length);
    return key->failed ? NULL : map_find(&reader->definitions, key->data, key->length);
}

static bool fail_on_name(struct reader *reader, const char *element, const char *name,
                         size_t length)
{
    if (reader->text.failed) {
        return error_no_memory(reader->err);
    }
    char typed[SCHEMA_MAX_NAME_BYTES] = "";
    memcpy(typed, name, length < sizeof typed ? length : sizeof typed - 1);
    struct suggestion suggestion = suggestion_for(typed);
    for (const struct definition *known = map_oldest(&reader->definitions); known != NULL;
         known = map_newer(known)) {
        if (xml_is(known->element, element)) {
            suggestion_offer(&suggestion, known->name);
        }
    }
    for (size_t i = 0; i < COUNT_OF(standard_names); i++) {
        if (strcmp(standard_names[i].element, element) == 0) {
            suggestion_offer(&suggestion, standard_names[i].name);
        }
    }
    error_set(reader->err, ERROR_KIND_USAGE, "unknown %s '%s'", element, typed);
    return suggestion_append(&suggestion, reader->err);
}

static const char *require(struct reader *reader, const struct xml_element *element,
                           const char *attribute)
{
    const char *text = xml_attribute(element, attribute);
    if (text == NULL) {
        error_set(reader->err, ERROR_KIND_USAGE, "<%s> has no %s", element->name, attribute);
    }
    return text;
}

static bool read_number(struct reader *reader, const struct xml_element *element,
                        const char *attribute, uint64_t max, uint64_t *number)
{
    const char *text = require(reader, element, attribute);
    if (text == NULL) {
        return false;
    }
    return manifest_parse_number(text, max, number) ||
           error_set(reader->err, ERROR_KIND_USAGE, "%s '%s' is not a number from 0 to %" PRIu64,
                     attribute, text, max);
}

static const char *attribute_or_empty(const struct xml_element *element, const char *attribute)
{
    const char *text = xml_attribute(element, attribute);
    return text == NULL ? "" : text;
}

static bool define(struct reader *reader, const struct xml_element *element)
{
    bool is_template = xml_is(element, "template");
    bool is_keyword = xml_is(element, "keyword");
    const char *name = require(reader, element, is_template ? "tid" : "name");
    uint64_t value = 0;
    if (name == NULL ||
        (!is_template && !read_number(reader, element, is_keyword ? "mask" : "value",
                                      is_keyword ? UINT64_MAX : UINT8_MAX, &value))) {
        return false;
    }
    const struct xml_element *owner = element->parent->parent;
    const char *task = xml_is(owner, "task") ? attribute_or_empty(owner, "name") : "";
    struct definition *definition =
        find_definition(reader, element->name, task, name, strlen(name));
    if (definition == NULL && !reader->text.failed) {
        definition = map_insert(&reader->definitions, reader->text.data, reader->text.length);
    }
    if (definition == NULL) {
        return error_no_memory(reader->err);
    }
    *definition = (struct definition){.element = element, .name = name, .value = value};
    return true;
}

/* Gives a value to the names that manifests use in good faith without declaring them. */
static bool assume(const char *element, const char *name, size_t length, uint64_t *value)
{
    bool has_prefix = memchr(name, ':', length) != NULL;
    if (strcmp(element, "level") == 0 && !has_prefix) {
        /* One rebuilt from a host lacks the provider's own levels. This enables all of them. */
        *value = UINT8_MAX;
        return true;
    }
    /* Windows keeps adding keywords of its own, such as ms:Telemetry. They add no bit here. */
    return strcmp(element, "keyword") == 0 && has_prefix;
}

/* Finds the value of a level, an opcode or one keyword. */
static bool resolve(struct reader *reader, const char *element, const char *task, const char *name,
                    size_t length, uint64_t *value)
{
    const struct definition *own = find_definition(reader, element, task, name, length);
    if (own == NULL) {
        own = find_definition(reader, element, "", name, length);
    }
    *value = own == NULL ? 0 : own->value;
    if (own != NULL || length == 0) {
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(standard_names); i++) {
        const char *standard = standard_names[i].name;
        if (strncmp(standard, name, length) == 0 && standard[length] == '\0' &&
            strcmp(standard_names[i].element, element) == 0) {
            *value = standard_names[i].value;
            return true;
        }
    }
    return assume(element, name, length, value) || fail_on_name(reader, element, name, length);
}

static bool read_byte(struct reader *reader, const struct xml_element *event, const char *attribute,
                      uint8_t *byte)
{
    const char *name = attribute_or_empty(event, attribute);
    uint64_t value = 0;
    bool ok =
        manifest_parse_number(name, UINT8_MAX, &value) ||
        resolve(reader, attribute, attribute_or_empty(event, "task"), name, strlen(name), &value);
    *byte = (uint8_t)value;
    return ok;
}

static bool read_keywords(struct reader *reader, const char *names, uint64_t *keywords)
{
    for (names += strspn(names, " "); *names != '\0'; names += strspn(names, " ")) {
        size_t length = strcspn(names, " ");
        uint64_t mask = 0;
        if (!resolve(reader, "keyword", "", names, length, &mask)) {
            return false;
        }
        *keywords |= mask;
        names += length;
    }
    return true;
}

/* The event's own name, else Task/Opcode as Windows' tools show it, else its symbol. */
static bool read_name(struct reader *reader, const struct xml_element *event, struct schema *schema)
{
    const char *task = attribute_or_empty(event, "task");
    const char *opcode =
        schema->opcode == 0 ? "" : xml_local_name(attribute_or_empty(event, "opcode"));
    struct buffer *name = &reader->text;
    buffer_truncate(name, 0);
    buffer_append_text(name, attribute_or_empty(event, "name"));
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
    struct definition *template = find_definition(reader, "template", "", name, strlen(name));
    if (template == NULL) {
        return fail_on_name(reader, "template", name, strlen(name));
    }
    if (template->layout.fields == NULL &&
        !manifest_template_read(&reader->set->arena, template->element, &template->layout,
                                &reader->culprit, reader->err)) {
        return false;
    }
    schema->fields = template->layout.fields;
    schema->top_count = template->layout.top_count;
    return true;
}

static bool read_event(struct reader *reader, const struct xml_element *event,
                       const struct guid *provider)
{
    struct schema schema = {.provider = *provider, .kind = EVENT_KIND_MANIFEST};
    uint64_t id = 0;
    uint64_t version = 0;
    bool ok = read_number(reader, event, "value", UINT32_MAX, &id) &&
              (xml_attribute(event, "version") == NULL ||
               read_number(reader, event, "version", UINT8_MAX, &version)) &&
              read_byte(reader, event, "level", &schema.level) &&
              read_byte(reader, event, "opcode", &schema.opcode) &&
              read_keywords(reader, attribute_or_empty(event, "keywords"), &schema.keywords) &&
              read_name(reader, event, &schema) &&
              read_template(reader, attribute_or_empty(event, "template"), &schema);
    schema.id = (uint16_t)id; /* An event log message has severity and facility above its id. */
    schema.version = (uint16_t)version;
    return ok && (schema_set_add(reader->set, &schema) || error_no_memory(reader->err));
}

static bool is_definition(const struct xml_element *element)
{
    return (xml_is(element, "template") && xml_is(element->parent, "templates")) ||
           (xml_is(element, "keyword") && xml_is(element->parent, "keywords")) ||
           (xml_is(element, "opcode") && xml_is(element->parent, "opcodes")) ||
           (xml_is(element, "level") && xml_is(element->parent, "levels"));
}

static bool read_contents(struct reader *reader, const struct xml_element *provider,
                          const struct guid *guid)
{
    for (const struct xml_element *at = xml_following(provider, provider); at != NULL;
         at = xml_following(at, provider)) {
        reader->culprit = at;
        if (xml_is(at, "provider") && xml_is(at->parent, "events")) {
            return error_set(reader->err, ERROR_KIND_USAGE, "a provider is inside another");
        }
        if (is_definition(at) && !define(reader, at)) {
            return false;
        }
    }
    for (const struct xml_element *at = provider; at != NULL; at = xml_following(at, provider)) {
        reader->culprit = at;
        if (xml_is(at, "event") && xml_is(at->parent, "events") && !read_event(reader, at, guid)) {
            return false;
        }
    }
    return true;
}

static bool read_provider(struct reader *reader, const struct xml_element *provider)
{
    reader->culprit = provider;
    const char *name = require(reader, provider, "name");
    const char *guid_text = name == NULL ? NULL : require(reader, provider, "guid");
    struct guid guid;
    if (guid_text == NULL) {
        return false;
    }
    if (!guid_parse(guid_text, &guid)) {
        return error_set(reader->err, ERROR_KIND_USAGE, "'%s' is not a GUID", guid_text);
    }
    if (!schema_set_add_provider(reader->set, &guid, name)) {
        return error_no_memory(reader->err);
    }
    map_init(&reader->definitions, sizeof(struct definition));
    bool ok = read_contents(reader, provider, &guid);
    map_deinit(&reader->definitions);
    return ok;
}

bool manifest_parse(struct schema_set *set, const struct xml_input *input, size_t *provider_count,
                    struct error *err)
{
    struct arena tree = {0};
    struct reader reader = {.set = set, .err = err};
    const struct xml_element *root = xml_parse(&tree, input, err);
    bool ok = root != NULL;
    for (const struct xml_element *at = root; ok && at != NULL; at = xml_following(at, root)) {
        /* Performance counters have <provider> elements too, under <counters>. */
        if (xml_is(at, "provider") && (at == root || xml_is(at->parent, "events"))) {
            ok = read_provider(&reader, at) ||
                 error_wrap(err, "%s:%" PRIu32, input->name, reader.culprit->line);
            ++*provider_count;
        }
    }
    buffer_deinit(&reader.text);
    arena_deinit(&tree);
    return ok;
}

struct load {
    struct schema_set *set;
    size_t provider_count;
    bool file_failed; /* So the error names its file already. */
};

static bool fail_on_path(const char *path, struct error *err)
{
    err->kind = err->kind == ERROR_KIND_MEMORY ? ERROR_KIND_MEMORY : ERROR_KIND_USAGE;
    return error_wrap(err, "read manifest %s", path);
}

static bool load_file(struct load *load, const char *path, struct error *err)
{
    struct buffer text = {0};
    bool ok = file_read_text(path, MANIFEST_MAX_BYTES, &text, err) || fail_on_path(path, err);
    struct xml_input input = {path, text.data, text.length, MANIFEST_MAX_ELEMENTS};
    ok = ok && manifest_parse(load->set, &input, &load->provider_count, err);
    buffer_deinit(&text);
    load->file_failed = !ok;
    return ok;
}

static bool load_entry(void *context, const char *path, struct error *err)
{
    bool is_manifest = text_ends_with_nocase(path, ".man") || text_ends_with_nocase(path, ".xml");
    return !is_manifest || file_is_folder(path) || load_file(context, path, err);
}

bool manifest_load(struct schema_set *set, const char *path, struct error *err)
{
    struct load load = {.set = set};
    bool is_folder = file_is_folder(path);
    if (!(is_folder ? file_list_folder(path, load_entry, &load, err)
                    : load_file(&load, path, err))) {
        return !load.file_failed && fail_on_path(path, err);
    }
    if (load.provider_count == 0) {
        return error_set(err, ERROR_KIND_USAGE, "%s: %s", path,
                         is_folder ? "no *.man or *.xml file in this folder describes an event "
                                     "provider; subfolders are not searched"
                                   : "not a manifest: it describes no event provider");
    }
    return true;
}
