#include "packtest/series_line.h"

#include <string.h>

#include "aggregate/prometheus_name.h"

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\n");
}

static const char *refuse(const char *wanted, const char *found, struct error *err)
{
    error_set(err, ERROR_KIND_USAGE, "expected %s at '%.40s'", wanted, found);
    return NULL;
}

/* Besides Prometheus' escapes, a backslash stands for itself, as it does in a Windows path. */
static const char *read_value(struct arena *arena, const char *text, const char **value,
                              struct error *err)
{
    const char *end = text + (*text == '"');
    while (*end != '"' && *end != '\0') {
        end += end[0] == '\\' && end[1] != '\0' ? 2 : 1;
    }
    if (*text != '"' || *end != '"') {
        return refuse("a value in double quotes", text, err);
    }
    char *out = arena_alloc(arena, (size_t)(end - text));
    if (out == NULL) {
        error_no_memory(err);
        return NULL;
    }
    *value = out;
    for (text++; text < end; text++) {
        bool is_escape = text[0] == '\\' && strchr("\\\"n", text[1]) != NULL;
        text += is_escape;
        *out++ = (char)(is_escape && *text == 'n' ? '\n' : *text);
    }
    return end + 1;
}

static const char *read_label(struct arena *arena, const char *text, struct series_label **result,
                              struct error *err)
{
    char name[PROMETHEUS_NAME_SIZE];
    size_t length = strcspn(text, "!=,} \"");
    struct series_label *label = arena_alloc(arena, sizeof *label);
    const char *key = arena_copy(arena, text, length);
    if (key != NULL && key[0] != '$') {
        key = arena_strdup(arena, prometheus_name_of_label(key, name));
    }
    if (label == NULL || key == NULL) {
        error_no_memory(err);
        return NULL;
    }
    const char *next = skip_spaces(text + length);
    *label = (struct series_label){.key = key, .is_negated = *next == '!'};
    *result = label;
    next += label->is_negated;
    if (length == 0 || *next != '=') {
        return refuse("label=\"value\"", text, err);
    }
    return read_value(arena, skip_spaces(next + 1), &label->value, err);
}

static const char *read_labels(struct arena *arena, const char *text, struct series_label **tail,
                               struct error *err)
{
    for (text = skip_spaces(text); *text != '}'; tail = &(*tail)->next) {
        text = read_label(arena, text, tail, err);
        if (text == NULL) {
            return NULL;
        }
        text = skip_spaces(text);
        if (*text != ',' && *text != '}') {
            return refuse("',' or '}'", text, err);
        }
        text = skip_spaces(text + (*text == ','));
    }
    return text + 1;
}

struct series_line *series_line_parse(struct arena *arena, const char *text, struct error *err)
{
    struct series_line *line = arena_alloc(arena, sizeof *line);
    size_t length = strcspn(text, "{ \t");
    const char *name = arena_copy(arena, text, length);
    if (line == NULL || name == NULL) {
        error_no_memory(err);
        return NULL;
    }
    const char *rest = skip_spaces(text + length);
    if (*rest == '{') {
        rest = read_labels(arena, rest + 1, &line->labels, err);
    }
    if (rest == NULL) {
        return NULL;
    }
    line->text = text;
    line->name = name;
    line->rest = skip_spaces(rest);
    return line;
}

const char *series_line_label(const struct series_line *line, const char *key)
{
    const struct series_label *label = line->labels;
    while (label != NULL && strcmp(label->key, key) != 0) {
        label = label->next;
    }
    return label == NULL ? "" : label->value;
}
