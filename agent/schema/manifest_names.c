#include "schema/manifest_names.h"

#include "base/suggestion.h"
#include "schema/number.h"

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

struct definition {
    struct manifest_named named;
    const char *name;
    struct schema_term term; /* Of all but a template. Its name is in the set's arena. */
};

void manifest_names_init(struct manifest_names *names, struct schema_set *set,
                         const struct guid *provider, struct error *err)
{
    *names = (struct manifest_names){
        .set = set, .provider = *provider, .err = err, .next_channel = FIRST_OWN_CHANNEL};
    map_init(&names->definitions, sizeof(struct definition));
}

void manifest_names_deinit(struct manifest_names *names)
{
    map_deinit(&names->definitions);
    buffer_deinit(&names->key);
}

/* `task` is the task that an opcode belongs to, or "". */
static struct definition *find_definition(struct manifest_names *names, const char *element,
                                          const char *task, const char *name, size_t length)
{
    struct buffer *key = &names->key;
    buffer_truncate(key, 0);
    buffer_append(key, element, strlen(element) + 1);
    buffer_append(key, task, strnlen(task, SCHEMA_MAX_NAME_BYTES));
    buffer_append_char(key, '\0');
    buffer_append(key, name, length);
    return key->failed ? NULL : map_find(&names->definitions, key->data, key->length);
}

static bool fail_on_name(struct manifest_names *names, const char *element, const char *name,
                         size_t length)
{
    if (names->key.failed) {
        return error_no_memory(names->err);
    }
    char typed[SCHEMA_MAX_NAME_BYTES] = "";
    memcpy(typed, name, length < sizeof typed ? length : sizeof typed - 1);
    struct suggestion suggestion = suggestion_for(typed);
    for (const struct definition *known = map_oldest(&names->definitions); known != NULL;
         known = map_newer(known)) {
        if (xml_is(known->named.element, element)) {
            suggestion_offer(&suggestion, known->name);
        }
    }
    for (size_t i = 0; i < COUNT_OF(standard_names); i++) {
        if (strcmp(standard_names[i].element, element) == 0) {
            suggestion_offer(&suggestion, standard_names[i].name);
        }
    }
    error_set(names->err, ERROR_KIND_USAGE, "unknown %s '%s'", element, typed);
    return suggestion_append(&suggestion, names->err);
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

static bool define(struct manifest_names *names, const struct xml_element *element,
                   const char *kind, const char *name, struct schema_term term)
{
    const struct xml_element *owner = element->parent->parent;
    const char *task = xml_is(owner, "task") ? xml_attribute_or_empty(owner, "name") : "";
    struct definition *definition = find_definition(names, kind, task, name, strlen(name));
    if (definition == NULL && !names->key.failed) {
        definition = map_insert(&names->definitions, names->key.data, names->key.length);
    }
    if (definition == NULL) {
        return error_no_memory(names->err);
    }
    *definition = (struct definition){.named.element = element, .name = name, .term = term};
    return true;
}

/* Windows has fixed numbers for its own logs, and counts the others from 16. */
static uint64_t assign_channel(struct manifest_names *names, const char *name)
{
    static const char *const logs[] = {"System", "Application", "Security"};
    enum { FIRST_LOG = 8 };
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        if (strcmp(name, logs[i]) == 0) {
            return FIRST_LOG + i;
        }
    }
    return names->next_channel++;
}

static bool define_term(struct manifest_names *names, const struct xml_element *element,
                        const struct term_element *type)
{
    bool is_channel = type->kind == SCHEMA_TERM_CHANNEL;
    const char *attribute = type->kind == SCHEMA_TERM_KEYWORD ? "mask" : "value";
    const char *name = xml_require(element, "name", names->err);
    struct schema_term term = {0};
    if (name == NULL) {
        return false;
    }
    if (is_channel && xml_attribute(element, attribute) == NULL) {
        term.value = assign_channel(names, name);
        if (term.value > type->max) {
            return error_set(names->err, ERROR_KIND_USAGE, "no number is left for channel '%s'",
                             name);
        }
    } else if (!number_read_attribute(element, attribute, type->max, &term.value, names->err)) {
        return false;
    }
    const char *shown = xml_attribute(element, "etwmeter:name");
    shown = shown == NULL ? name : shown;
    term.name = layout_copy_name(&names->set->arena, (const uint8_t *)shown, strlen(shown));
    if (term.name == NULL || !schema_set_add_term(names->set, &names->provider, type->kind, term)) {
        return error_no_memory(names->err);
    }
    const char *chid = xml_attribute(element, "chid");
    return define(names, element, is_channel ? "channel" : type->name, name, term) &&
           (chid == NULL || define(names, element, "channel", chid, term));
}

bool manifest_names_define(struct manifest_names *names, const struct xml_element *element)
{
    if (xml_is(element, "template") && xml_is(element->parent, "templates")) {
        const char *name = xml_require(element, "tid", names->err);
        return name != NULL && define(names, element, "template", name, (struct schema_term){0});
    }
    for (size_t i = 0; i < COUNT_OF(term_elements); i++) {
        const struct term_element *type = &term_elements[i];
        if (xml_is(element, type->name) && xml_is(element->parent, type->list)) {
            return define_term(names, element, type);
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

bool manifest_names_find_term(struct manifest_names *names, const char *element, const char *task,
                              const char *name, size_t length, struct schema_term *term)
{
    const struct definition *own = find_definition(names, element, task, name, length);
    if (own == NULL) {
        own = find_definition(names, element, "", name, length);
    }
    if (names->key.failed) {
        return error_no_memory(names->err);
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
           fail_on_name(names, element, name, length);
}

struct manifest_named *manifest_names_find_template(struct manifest_names *names, const char *name)
{
    struct definition *template = find_definition(names, "template", "", name, strlen(name));
    if (template == NULL) {
        fail_on_name(names, "template", name, strlen(name));
        return NULL;
    }
    return &template->named;
}
