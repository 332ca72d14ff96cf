#include "schema/manifest_writer.h"

#include <inttypes.h>

#include "base/text.h"
#include "schema/manifest.h"
#include "schema/manifest_template.h"
#include "schema/number.h"
#include "schema/schema_files.h"

static const char *const term_elements[DESCRIPTION_TERM_KINDS] = {"keyword", "level", "task",
                                                                  "opcode", "channel"};

/* The work on one provider. */
struct job {
    struct manifest_writer *writer;
    const struct description *description;
    struct map owners[DESCRIPTION_TERM_KINDS]; /* A name -> the value of the term that keeps it */
    struct map by_layout;                      /* A struct layout_key -> its template's number */
    struct map by_text;                        /* A template's fields -> its number */
    struct buffer templates;
    struct buffer events;
    bool failed;
};

struct layout_key {
    const struct schema_field *fields;
    size_t top_count;
};

/* 0xEF starts U+FFFE and U+FFFF, among others. */
static bool is_surely_plain(uint8_t byte)
{
    return byte >= ' ' && byte != '<' && byte != '>' && byte != '&' && byte != '"' && byte != 0xEF;
}

/* The size of the character at `text` if XML cannot hold it, else 0. */
static size_t unwritable_size(const char *text)
{
    if ((uint8_t)*text < ' ') {
        return strchr("\t\n\r", *text) == NULL ? 1 : 0;
    }
    return text_starts_with(text, "\xEF\xBF\xBE") || text_starts_with(text, "\xEF\xBF\xBF") ? 3 : 0;
}

static bool is_written_exactly(const char *text)
{
    while (*text != '\0' && (is_surely_plain((uint8_t)*text) || unwritable_size(text) == 0)) {
        text++;
    }
    return *text == '\0';
}

/* Characters that XML cannot hold become U+FFFD. Returns the number of bytes taken. */
static size_t append_special(struct buffer *out, const char *text)
{
    if (strchr("<>&\"\t\n\r", *text) != NULL) {
        buffer_printf(out, "&#%d;", *text);
        return 1;
    }
    size_t size = unwritable_size(text);
    buffer_append_text(out, size > 0 ? "\xEF\xBF\xBD" : "\xEF");
    return size > 0 ? size : 1;
}

static void append_attribute(struct buffer *out, const char *name, const char *text)
{
    buffer_printf(out, " %s=\"", name);
    while (*text != '\0') {
        size_t plain = 0;
        while (is_surely_plain((uint8_t)text[plain])) {
            plain++;
        }
        buffer_append(out, text, plain);
        text += plain > 0 ? plain : append_special(out, text);
    }
    buffer_append_char(out, '"');
}

static void append_message(struct manifest_writer *writer, struct buffer *out, const char *text)
{
    if (text != NULL) {
        buffer_printf(out, " message=\"$(string.s%zu)\"", ++writer->string_count);
        buffer_printf(&writer->strings, "    <string id=\"s%zu\"", writer->string_count);
        append_attribute(&writer->strings, "value", text);
        buffer_append_text(&writer->strings, "/>\n");
    }
}

static bool is_identifier(const char *name)
{
    size_t i = 0;
    while (ascii_is_letter(name[i]) ||
           (i > 0 && (ascii_is_digit(name[i]) || (name[i] != '\0' && strchr("_-./", name[i]))))) {
        i++;
    }
    return i > 0 && name[i] == '\0';
}

/* Events refer to a term by its name if that is plain and its alone, else by its place. Returns
 * whether by name. */
static bool append_reference(const struct job *job, struct buffer *out, size_t kind,
                             struct schema_term term)
{
    const uint64_t *owner = map_find(&job->owners[kind], term.name, strlen(term.name));
    if (owner != NULL && *owner == term.value) {
        buffer_append_text(out, term.name);
        return true;
    }
    const struct description_terms *terms = &job->description->terms[kind];
    size_t low = 0;
    for (size_t high = terms->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct schema_term *at = &terms->entries[middle];
        if (at->value != term.value ? at->value < term.value : strcmp(at->name, term.name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    buffer_printf(out, "_%zu", low);
    return false;
}

static void claim_name(struct job *job, size_t kind, struct schema_term term)
{
    size_t length = strlen(term.name);
    if (is_identifier(term.name) && map_find(&job->owners[kind], term.name, length) == NULL) {
        uint64_t *owner = map_insert(&job->owners[kind], term.name, length);
        job->failed |= owner == NULL;
        if (owner != NULL) {
            *owner = term.value;
        }
    }
}

static void write_terms(struct job *job, size_t kind)
{
    struct buffer *out = &job->writer->providers;
    const struct description_terms *terms = &job->description->terms[kind];
    if (terms->count == 0) {
        return;
    }
    buffer_printf(out, "    <%ss>\n", term_elements[kind]);
    for (size_t i = 0; i < terms->count; i++) {
        struct schema_term term = terms->entries[i];
        claim_name(job, kind, term);
        buffer_printf(out, "     <%s name=\"", term_elements[kind]);
        bool is_named = append_reference(job, out, kind, term);
        buffer_printf(out,
                      kind == SCHEMA_TERM_KEYWORD ? "\" mask=\"0x%" PRIx64 "\""
                                                  : "\" value=\"%" PRIu64 "\"",
                      term.value);
        if (!is_named) {
            append_attribute(out, "etwmeter:name", term.name);
        }
        buffer_append_text(out, "/>\n");
    }
    buffer_printf(out, "    </%ss>\n", term_elements[kind]);
}

static void write_maps(const struct job *job)
{
    struct buffer *out = &job->writer->providers;
    size_t count = job->description->map_count;
    buffer_append_text(out, count > 0 ? "    <maps>\n" : "");
    for (size_t i = 0; i < count; i++) {
        const struct schema_map *map = job->description->maps[i];
        const char *element = map->is_bits ? "bitMap" : "valueMap";
        buffer_printf(out, "     <%s name=\"map%zu\">\n", element, i + 1);
        for (size_t j = 0; j < map->count; j++) {
            buffer_printf(out, "      <map value=\"0x%" PRIx64 "\"", map->entries[j].value);
            append_message(job->writer, out, map->entries[j].name);
            buffer_append_text(out, "/>\n");
        }
        buffer_printf(out, "     </%s>\n", element);
    }
    buffer_append_text(out, count > 0 ? "    </maps>\n" : "");
}

/* The fields that a length or count may name: those before `next`, here and further out. */
struct scope {
    const struct scope *outer;
    size_t first;
    size_t next;
};

/* Whether a reader that looks for the name of the field at `index` finds that one. */
static bool is_found_by_name(const struct schema *schema, const struct scope *scope, size_t index)
{
    const char *name = schema->fields[index].name;
    uint64_t number = 0;
    for (; scope != NULL && !number_parse(name, UINT16_MAX, &number); scope = scope->outer) {
        for (size_t i = scope->next; i-- > scope->first;) {
            if (!is_written_exactly(schema->fields[i].name)) {
                return false; /* Once changed, it may equal another or be cut. */
            }
            if (strcmp(schema->fields[i].name, name) == 0) {
                return i == index;
            }
        }
    }
    return false;
}

/* This and the next two return false for what a template cannot say. */
static bool append_extent(struct buffer *out, const struct schema *schema,
                          const struct scope *scope, const char *attribute, struct extent extent)
{
    if (extent.kind == EXTENT_FIXED) {
        buffer_printf(out, " %s=\"%d\"", attribute, extent.value);
        return extent.value > (strcmp(attribute, "count") == 0 ? 1 : 0);
    }
    if (extent.kind == EXTENT_FIELD) {
        append_attribute(out, attribute, schema->fields[extent.value].name);
        return is_found_by_name(schema, scope, extent.value);
    }
    return extent.kind == EXTENT_NONE;
}

static bool append_type(struct buffer *out, const struct schema *schema, const struct scope *scope)
{
    const struct schema_field *field = &schema->fields[scope->next];
    bool is_last = scope->next + 1 == schema->top_count;
    unsigned type = field->in_type;
    struct extent length = field->length;
    /* A binary field without a length runs to the end if it is last, and else hides the rest. */
    if (type == FIELD_IN_UNKNOWN
            ? !is_last && field->out_type != FIELD_OUT_IPV6
            : type == FIELD_IN_BINARY && is_last && length.kind == EXTENT_REST) {
        type = FIELD_IN_BINARY;
        length.kind = EXTENT_NONE;
    } else if (length.kind == EXTENT_BYTES) {
        type = type == FIELD_IN_UTF16  ? IN_COUNTED_UTF16
               : type == FIELD_IN_ANSI ? IN_COUNTED_ANSI
                                       : IN_COUNTED_BINARY;
        length.kind = EXTENT_NONE;
    }
    const char *in_name = manifest_in_type_name(type);
    const char *out_name = manifest_out_type_name(field->out_type);
    if (in_name == NULL || field->in_type == FIELD_IN_TOKEN_SID) {
        return false;
    }
    append_attribute(out, "inType", in_name);
    if (out_name != NULL) {
        append_attribute(out, "outType", out_name);
    }
    return append_extent(out, schema, scope, "length", length);
}

/* NOLINTNEXTLINE(misc-no-recursion): SCHEMA_MAX_DEPTH bounds it. */
static bool append_fields(const struct job *job, struct buffer *out, const struct schema *schema,
                          struct scope scope, size_t count)
{
    for (; scope.next < scope.first + count; scope.next++) {
        const struct schema_field *field = &schema->fields[scope.next];
        bool is_struct = field->in_type == FIELD_IN_STRUCT;
        buffer_printf(out, "      <%s", is_struct ? "struct" : "data");
        append_attribute(out, "name", field->name);
        if (field->is_optional || (!is_struct && !append_type(out, schema, &scope)) ||
            !append_extent(out, schema, &scope, "count", field->count)) {
            return false;
        }
        size_t map = description_map_number(job->description, field);
        if (map > 0) {
            buffer_printf(out, " map=\"map%zu\"", map);
        }
        buffer_append_text(out, is_struct ? ">\n" : "/>\n");
        struct scope members = {&scope, field->first_member, field->first_member};
        if (is_struct && !append_fields(job, out, schema, members, field->member_count)) {
            return false;
        }
        buffer_append_text(out, is_struct ? "      </struct>\n" : "");
    }
    return true;
}

static size_t add_template(struct job *job, const struct buffer *fields)
{
    size_t *number = map_find(&job->by_text, fields->data, fields->length);
    if (number != NULL) {
        return *number;
    }
    number = map_insert(&job->by_text, fields->data, fields->length);
    if (number == NULL) {
        job->failed = true;
        return 0;
    }
    *number = job->by_text.count;
    buffer_printf(&job->templates, "     <template tid=\"t%zu\">%s     </template>\n", *number,
                  fields->data);
    return *number;
}

/* The number of the schema's template, or 0 if it can have none. */
static size_t find_template(struct job *job, const struct schema *schema)
{
    struct layout_key key = {schema->fields, schema->top_count};
    size_t *number = map_find(&job->by_layout, &key, sizeof key);
    if (number != NULL) {
        return *number;
    }
    number = map_insert(&job->by_layout, &key, sizeof key);
    struct buffer fields = {0};
    buffer_append_char(&fields, '\n');
    bool is_expressible = append_fields(job, &fields, schema, (struct scope){0}, schema->top_count);
    job->failed |= number == NULL || fields.failed;
    if (number != NULL && !fields.failed && is_expressible) {
        *number = add_template(job, &fields);
    }
    buffer_deinit(&fields);
    return number == NULL ? 0 : *number;
}

static void append_term(struct job *job, enum schema_term_kind kind, struct schema_term term)
{
    if (term.name != NULL) {
        buffer_printf(&job->events, " %s=\"", term_elements[kind]);
        append_reference(job, &job->events, kind, term);
        buffer_append_char(&job->events, '"');
    } else if (term.value != 0) {
        buffer_printf(&job->events, " %s%s=\"%" PRIu64 "\"",
                      kind == SCHEMA_TERM_TASK ? "etwmeter:" : "", term_elements[kind], term.value);
    }
}

static void append_keywords(struct job *job, const struct schema *schema)
{
    uint64_t named = 0;
    for (size_t i = 0; i < schema->keyword_count; i++) {
        struct schema_term keyword = schema->keyword_names[i];
        if (keyword.value != 0) {
            buffer_append_text(&job->events, named == 0 ? " keywords=\"" : " ");
            append_reference(job, &job->events, SCHEMA_TERM_KEYWORD, keyword);
            named |= keyword.value;
        }
    }
    buffer_append_text(&job->events, named != 0 ? "\"" : "");
    if (named != schema->keywords) {
        buffer_printf(&job->events, " etwmeter:keywords=\"0x%" PRIx64 "\"",
                      schema->keywords & ~named);
    }
}

static void write_event(struct job *job, const struct schema *schema)
{
    if (schema->kind != EVENT_KIND_MANIFEST) {
        job->writer->foreign_count++;
        return;
    }
    size_t template = schema->layout_unknown ? 0 : find_template(job, schema);
    if (template == 0 && !schema->layout_unknown) {
        job->writer->inexpressible_count++;
        return;
    }
    job->writer->field_count += schema->top_count;
    struct buffer *out = &job->events;
    buffer_printf(out, "     <event value=\"%d\" version=\"%d\"", schema->id, schema->version);
    /* An empty symbol keeps a reader from naming it after its opcode. */
    append_attribute(out, schema->name[0] == '\0' ? "symbol" : "name", schema->name);
    append_term(job, SCHEMA_TERM_LEVEL, (struct schema_term){schema->level, schema->level_name});
    append_term(job, SCHEMA_TERM_TASK, (struct schema_term){schema->task, schema->task_name});
    append_term(job, SCHEMA_TERM_OPCODE, (struct schema_term){schema->opcode, schema->opcode_name});
    append_term(job, SCHEMA_TERM_CHANNEL,
                (struct schema_term){schema->channel, schema->channel_name});
    append_keywords(job, schema);
    if (template > 0) {
        buffer_printf(out, " template=\"t%zu\"", template);
    }
    append_message(job->writer, out, schema->message);
    buffer_append_text(out, "/>\n");
}

/* Releases `content`. */
static void append_list(struct buffer *out, const char *element, struct buffer *content)
{
    out->failed |= content->failed;
    if (content->length > 0) {
        buffer_printf(out, "    <%s>\n", element);
        buffer_append(out, content->data, content->length);
        buffer_printf(out, "    </%s>\n", element);
    }
    buffer_deinit(content);
}

void manifest_writer_add(struct manifest_writer *writer, const struct description *description,
                         bool with_builtin)
{
    struct buffer *out = &writer->providers;
    struct job job = {.writer = writer, .description = description};
    map_init(&job.by_layout, sizeof(size_t));
    map_init(&job.by_text, sizeof(size_t));
    char guid[GUID_TEXT_SIZE];
    guid_format(&description->guid, guid);
    buffer_append_text(out, "   <provider");
    append_attribute(out, "name", description->name != NULL ? description->name : guid);
    buffer_printf(out, " guid=\"{%s}\">\n", guid);
    for (size_t kind = 0; kind < DESCRIPTION_TERM_KINDS; kind++) {
        map_init(&job.owners[kind], sizeof(uint64_t));
        write_terms(&job, kind);
    }
    write_maps(&job);
    for (size_t i = 0; i < description->schema_count; i++) {
        if (with_builtin || description->schemas[i]->source != SCHEMA_SOURCE_BUILTIN) {
            write_event(&job, description->schemas[i]);
        }
    }
    append_list(out, "templates", &job.templates);
    append_list(out, "events", &job.events);
    buffer_append_text(out, "   </provider>\n");
    out->failed |= job.failed;
    for (size_t kind = 0; kind < DESCRIPTION_TERM_KINDS; kind++) {
        map_deinit(&job.owners[kind]);
    }
    map_deinit(&job.by_text);
    map_deinit(&job.by_layout);
}

bool manifest_writer_is_full(const struct manifest_writer *writer)
{
    return writer->providers.length + writer->strings.length > SCHEMA_FILES_MAX_BYTES ||
           writer->field_count > (size_t)MANIFEST_MAX_ELEMENTS * MANIFEST_FIELDS_PER_ELEMENT;
}

static size_t count_elements(const struct buffer *document)
{
    size_t count = 0;
    for (size_t i = 0; i < document->length; i++) {
        count += document->data[i] == '<' && ascii_is_letter(document->data[i + 1]);
    }
    return count;
}

bool manifest_writer_finish(struct manifest_writer *writer, struct buffer *out, struct error *err)
{
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<instrumentationManifest "
                  "xmlns=\"http://schemas.microsoft.com/win/2004/08/events\"\n"
                  "    xmlns:win=\"http://manifests.microsoft.com/win/2004/08/windows/events\"\n"
                  "    xmlns:xs=\"http://www.w3.org/2001/XMLSchema\"\n"
                  "    xmlns:etwmeter=\"urn:etwmeter:manifest\" etwmeter:format=\"%d\">\n"
                  " <instrumentation>\n  <events>\n",
                  MANIFEST_EXPORT_FORMAT);
    buffer_append(out, writer->providers.data, writer->providers.length);
    buffer_append_text(out, "  </events>\n </instrumentation>\n"
                            " <localization>\n  <resources culture=\"en-US\">\n   <stringTable>\n");
    buffer_append(out, writer->strings.data, writer->strings.length);
    buffer_append_text(out, "   </stringTable>\n  </resources>\n </localization>\n"
                            "</instrumentationManifest>\n");
    out->failed |= writer->providers.failed || writer->strings.failed;
    bool is_full = manifest_writer_is_full(writer);
    manifest_writer_deinit(writer);
    if (out->failed) {
        return error_no_memory(err);
    }
    return (!is_full && out->length <= SCHEMA_FILES_MAX_BYTES &&
            count_elements(out) <= MANIFEST_MAX_ELEMENTS) ||
           error_set(err, ERROR_KIND_USAGE,
                     "that is more than one manifest may hold; name fewer providers, or give -o a "
                     "folder to get a file for each");
}

void manifest_writer_deinit(struct manifest_writer *writer)
{
    buffer_deinit(&writer->providers);
    buffer_deinit(&writer->strings);
    writer->string_count = 0;
    writer->field_count = 0;
}
