#include "schema/xml.h"

#include <expat.h>
#include <inttypes.h>
#include <string.h>

#include "base/mem.h"

struct builder {
    XML_Parser parser;
    const struct xml_input *input;
    struct arena *arena;
    struct error *err;
    struct xml_element *root;
    struct xml_element *open;   /* The innermost element that has not ended. */
    struct xml_element *closed; /* Its latest child. */
    size_t depth;
    size_t count;
    bool failed;
};

static uint32_t current_line(const struct builder *builder)
{
    return (uint32_t)XML_GetCurrentLineNumber(builder->parser);
}

static void add_place(struct builder *builder)
{
    error_wrap(builder->err, "%s:%" PRIu32, builder->input->name, current_line(builder));
}

/* Ends the parse with the error that has just been set. */
static void stop(struct builder *builder)
{
    add_place(builder);
    builder->failed = true;
    XML_StopParser(builder->parser, XML_FALSE);
}

/* `count` is of names and values together. */
static struct xml_element *copy_element(struct arena *arena, const char *name,
                                        const char **attributes, size_t count)
{
    struct xml_element *element = arena_alloc(arena, sizeof *element);
    const char **copies = arena_array(arena, count + 1, sizeof *copies);
    if (element == NULL || copies == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        copies[i] = arena_strdup(arena, attributes[i]);
        if (copies[i] == NULL) {
            return NULL;
        }
    }
    element->attributes = copies;
    element->name = arena_strdup(arena, xml_local_name(name));
    return element->name == NULL ? NULL : element;
}

static bool open_element(struct builder *builder, const char *name, const char **attributes)
{
    if (++builder->depth > XML_MAX_DEPTH) {
        return error_set(builder->err, ERROR_KIND_USAGE, "elements are nested more than %d deep",
                         XML_MAX_DEPTH);
    }
    if (++builder->count > builder->input->max_elements) {
        return error_set(builder->err, ERROR_KIND_USAGE, "there are more than %zu elements",
                         builder->input->max_elements);
    }
    size_t count = (size_t)XML_GetSpecifiedAttributeCount(builder->parser);
    if (count / 2 > XML_MAX_ATTRIBUTES) {
        return error_set(builder->err, ERROR_KIND_USAGE, "an element has more than %d attributes",
                         XML_MAX_ATTRIBUTES);
    }
    struct xml_element *element = copy_element(builder->arena, name, attributes, count);
    if (element == NULL) {
        return error_no_memory(builder->err);
    }
    element->line = current_line(builder);
    element->parent = builder->open;
    if (builder->open == NULL) {
        builder->root = element;
    } else if (builder->closed == NULL) {
        builder->open->first_child = element;
    } else {
        builder->closed->next = element;
    }
    builder->open = element;
    builder->closed = NULL;
    return true;
}

static void XMLCALL on_start(void *context, const char *name, const char **attributes)
{
    struct builder *builder = context;
    if (!builder->failed && !open_element(builder, name, attributes)) {
        stop(builder);
    }
}

static void XMLCALL on_end(void *context, const char *name)
{
    (void)name;
    struct builder *builder = context;
    if (!builder->failed) {
        builder->closed = builder->open;
        builder->open = builder->open->parent;
        builder->depth--;
    }
}

static void XMLCALL on_doctype(void *context, const char *name, const char *system_id,
                               const char *public_id, int has_subset)
{
    (void)name;
    (void)system_id;
    (void)public_id;
    (void)has_subset;
    struct builder *builder = context;
    error_set(builder->err, ERROR_KIND_USAGE, "a DOCTYPE is not allowed");
    stop(builder);
}

static void report_syntax_error(struct builder *builder)
{
    enum XML_Error code = XML_GetErrorCode(builder->parser);
    if (code == XML_ERROR_NO_MEMORY) {
        error_no_memory(builder->err);
    } else {
        error_set(builder->err, ERROR_KIND_USAGE, "invalid XML: %s", XML_ErrorString(code));
    }
    add_place(builder);
}

const struct xml_element *xml_parse(struct arena *arena, const struct xml_input *input,
                                    struct error *err)
{
    static const XML_Memory_Handling_Suite memory = {mem_alloc, mem_realloc, mem_free};
    struct builder builder = {.input = input, .arena = arena, .err = err};
    builder.parser = XML_ParserCreate_MM("UTF-8", &memory, NULL);
    if (builder.parser == NULL) {
        error_no_memory(err);
        return NULL;
    }
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(builder.parser, on_doctype);
    bool ok = XML_Parse(builder.parser, input->text, (int)input->length, XML_TRUE) == XML_STATUS_OK;
    if (!ok && !builder.failed) {
        report_syntax_error(&builder);
    }
    XML_ParserFree(builder.parser);
    return ok ? builder.root : NULL;
}

const char *xml_attribute(const struct xml_element *element, const char *name)
{
    for (const char **pair = element->attributes; *pair != NULL; pair += 2) {
        if (strcmp(pair[0], name) == 0) {
            return pair[1];
        }
    }
    return NULL;
}

const char *xml_attribute_or_empty(const struct xml_element *element, const char *name)
{
    const char *text = xml_attribute(element, name);
    return text == NULL ? "" : text;
}

const char *xml_require(const struct xml_element *element, const char *name, struct error *err)
{
    const char *text = xml_attribute(element, name);
    if (text == NULL) {
        error_set(err, ERROR_KIND_USAGE, "<%s> has no %s", element->name, name);
    }
    return text;
}

bool xml_is(const struct xml_element *element, const char *name)
{
    return element != NULL && strcmp(element->name, name) == 0;
}

const struct xml_element *xml_following(const struct xml_element *element,
                                        const struct xml_element *top)
{
    if (element->first_child != NULL) {
        return element->first_child;
    }
    while (element != top && element->next == NULL) {
        element = element->parent;
    }
    return element == top ? NULL : element->next;
}

const char *xml_local_name(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon == NULL ? name : colon + 1;
}
