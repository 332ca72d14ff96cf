#include "schema/manifest.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "schema/manifest_template.h"
#include "schema/schema_files.h"

enum { FIRST_OWN_CHANNEL = 16 };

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
    struct schema_term term; /* Of all but a template. Its name is in the set's arena. */
    struct layout layout;    /* Of a template, once an event has used it. */
};

struct reader {
    struct schema_set *set;
    struct schema blank; /* What the events of one provider share. */
    struct manifest_text texts;
    uint64_t next_channel;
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

static const struct term_element {
    const char *name;
    const char *list;
    enum schema_term_kind kind;
    uint64_t max;
} term_elements[] = {
    {"keyword", "keywords", SCHEMA_TERM_KEYWORD, UINT64_MAX},
    {"level", "levels", SCHEMA_TERM_LEVEL, UINT8_MAX},
    {"task", "tasks", SCHEMA_TERM_TASK, UINT16_MAX},
    {"opcode", "opcodes", SCHEMA_TERM_OPCODE, UINT8_MAX},
    {"channel", "channels", SCHEMA_TERM_CHANNEL, UINT8_MAX},
    {"importChannel", "channels", SCHEMA_TERM_CHANNEL, UINT8_MAX},
};

static bool define(struct reader *reader, const struct xml_element *element, const char *kind,
                   const char *name, struct schema_term term)
{
    const struct xml_element *owner = element->parent->parent;
    const char *task = xml_is(owner, "task") ? attribute_or_empty(owner, "name") : "";
    struct definition *definition = find_definition(reader, kind, task, name, strlen(name));
    if (definition == NULL && !reader->text.failed) {
        definition = map_insert(&reader->definitions, reader->text.data, reader->text.length);
    }
    if (definition == NULL) {
        return error_no_memory(reader->err);
    }
    *definition = (struct definition){.element = element, .name = name, .term = term};
    return true;
}

/* Windows has fixed numbers for its own logs, and counts the others from 16. */
static uint64_t assign_channel(struct reader *reader, const char *name)
{
    static const char *const logs[] = {"System", "Application", "Security"};
    enum { FIRST_LOG = 8 };
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        if (strcmp(name, logs[i]) == 0) {
            return FIRST_LOG + i;
        }
    }
    return reader->next_channel++;
}

static bool define_term(struct reader *reader, const struct xml_element *element,
                        const struct term_element *type)
{
    bool is_channel = type->kind == SCHEMA_TERM_CHANNEL;
    const char *attribute = type->kind == SCHEMA_TERM_KEYWORD ? "mask" : "value";
    const char *name = require(reader, element, "name");
    struct schema_term term = {0};
    if (name == NULL) {
        return false;
    }
    if (is_channel && xml_attribute(element, attribute) == NULL) {
        term.value = assign_channel(reader, name);
    } else if (!read_number(reader, element, attribute, type->max, &term.value)) {
        return false;
    }
    const char *shown = xml_attribute(element, "etwmeter:name");
    shown = shown == NULL ? name : shown;
    term.name = layout_copy_name(&reader->set->arena, (const uint8_t *)shown, strlen(shown));
    if (term.name == NULL ||
        !schema_set_add_term(reader->set, &reader->blank.provider, type->kind, term)) {
        return error_no_memory(reader->err);
    }
    const char *chid = xml_attribute(element, "chid");
    return define(reader, element, is_channel ? "channel" : type->name, name, term) &&
           (chid == NULL || define(reader, element, "channel", chid, term));
}

static bool define_if_named(struct reader *reader, const struct xml_element *element)
{
    if (xml_is(element, "template") && xml_is(element->parent, "templates")) {
        const char *name = require(reader, element, "tid");
        return name != NULL && define(reader, element, "template", name, (struct schema_term){0});
    }
    for (size_t i = 0; i < COUNT_OF(term_elements); i++) {
        const struct term_element *type = &term_elements[i];
        if (xml_is(element, type->name) && xml_is(element->parent, type->list)) {
            return define_term(reader, element, type);
        }
    }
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
    if (strcmp(element, "task") == 0 || strcmp(element, "channel") == 0) {
        return true; /* Neither selects or enables an event. */
    }
    /* Windows keeps adding keywords of its own, such as ms:Telemetry. They add no bit here. */
    return strcmp(element, "keyword") == 0 && has_prefix;
}

/* Finds a level, task, opcode, channel or one keyword. One that is assumed has no name. */
static bool resolve(struct reader *reader, const char *element, const char *task, const char *name,
                    size_t length, struct schema_term *term)
{
    const struct definition *own = find_definition(reader, element, task, name, length);
    if (own == NULL) {
        own = find_definition(reader, element, "", name, length);
    }
    if (reader->text.failed) {
        return error_no_memory(reader->err);
    }
    *term = own == NULL ? (struct schema_term){0} : own->term;
    if (own != NULL || length == 0) {
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(standard_names); i++) {
        const char *standard = standard_names[i].name;
        if (strncmp(standard, name, length) == 0 && standard[length] == '\0' &&
            strcmp(standard_names[i].element, element) == 0) {
            *term = (struct schema_term){standard_names[i].value, xml_local_name(standard)};
            return true;
        }
    }
    return assume(element, name, length, &term->value) ||
           fail_on_name(reader, element, name, length);
}

static bool read_term(struct reader *reader, const struct xml_element *event, const char *attribute,
                      struct schema_term *term)
{
    const char *name = attribute_or_empty(event, attribute);
    return manifest_parse_number(name, UINT8_MAX, &term->value) ||
           resolve(reader, attribute, attribute_or_empty(event, "task"), name, strlen(name), term);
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
        if (!resolve(reader, "keyword", "", names, length, &keyword)) {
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
        !manifest_template_read(&reader->texts, template->element, &template->layout,
                                &reader->culprit, reader->err)) {
        return false;
    }
    schema->fields = template->layout.fields;
    schema->top_count = template->layout.top_count;
    return true;
}

/* An export gives a task and keywords that have no name as numbers. */
static bool read_nameless(struct reader *reader, const struct xml_element *event,
                          struct schema *schema)
{
    uint64_t task = schema->task;
    uint64_t keywords = 0;
    bool ok = (xml_attribute(event, "etwmeter:task") == NULL ||
               read_number(reader, event, "etwmeter:task", UINT16_MAX, &task)) &&
              (xml_attribute(event, "etwmeter:keywords") == NULL ||
               read_number(reader, event, "etwmeter:keywords", UINT64_MAX, &keywords));
    schema->task = (uint16_t)task;
    schema->keywords |= keywords;
    return ok;
}

static bool read_event(struct reader *reader, const struct xml_element *event)
{
    struct schema schema = reader->blank;
    uint64_t id = 0;
    uint64_t version = 0;
    bool ok = read_number(reader, event, "value", UINT32_MAX, &id) &&
              (xml_attribute(event, "version") == NULL ||
               read_number(reader, event, "version", UINT8_MAX, &version)) &&
              read_terms(reader, event, &schema) &&
              read_keywords(reader, attribute_or_empty(event, "keywords"), &schema) &&
              read_nameless(reader, event, &schema) && read_name(reader, event, &schema) &&
              read_template(reader, attribute_or_empty(event, "template"), &schema);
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
        if (!define_if_named(reader, at)) {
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
    const char *name = require(reader, provider, "name");
    const char *guid_text = name == NULL ? NULL : require(reader, provider, "guid");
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
    reader->next_channel = FIRST_OWN_CHANNEL;
    map_init(&reader->definitions, sizeof(struct definition));
    bool ok = read_contents(reader, provider);
    map_deinit(&reader->definitions);
    return ok;
}

static bool check_format(const struct xml_input *input, const struct xml_element *root,
                         struct error *err)
{
    const char *text = xml_attribute(root, "etwmeter:format");
    uint64_t format = 0;
    return text == NULL || manifest_parse_number(text, MANIFEST_EXPORT_FORMAT, &format) ||
           error_set(err, ERROR_KIND_USAGE,
                     "%s: it was exported in format %.20s, and this etwmeter reads format %d; "
                     "use a newer one",
                     input->name, text, MANIFEST_EXPORT_FORMAT);
}

bool manifest_parse(struct schema_set *set, enum schema_source source,
                    const struct xml_input *input, size_t *provider_count, struct error *err)
{
    struct arena tree = {0};
    struct reader reader = {
        .set = set, .blank = {.kind = EVENT_KIND_MANIFEST, .source = (uint8_t)source}, .err = err};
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
    buffer_deinit(&reader.text);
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
