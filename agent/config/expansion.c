#include "config/expansion.h"

#include <string.h>
#include <uv.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "base/utf.h"

enum { MAX_VALUE_BYTES = 64 * 1024 };

struct expansion {
    struct arena *arena;
    struct map done; /* An alias leads to a node a second time. */
    struct findings *findings;
    struct error *err;
};

const char *expansion_resolve_path(const struct node *place, const char *path, struct arena *arena)
{
    if (path[0] == '/' || path[0] == '\\' || (ascii_is_letter(path[0]) && path[1] == ':')) {
        return path;
    }
    size_t folder_length = (size_t)(file_base_name(place->file) - place->file);
    size_t length = strlen(path);
    char *joined = arena_alloc(arena, folder_length + length + 1);
    if (joined == NULL) {
        return NULL;
    }
    memcpy(joined, place->file, folder_length);
    /* Every system takes a slash, so a file written on Windows works elsewhere too. */
    for (size_t i = 0; i < length; i++) {
        joined[folder_length + i] = (char)(path[i] == '\\' ? '/' : path[i]);
    }
    return joined;
}

static bool add_file(struct expansion *expansion, const struct node *node, const char *name,
                     struct buffer *out)
{
    const char *path = expansion_resolve_path(node, name, expansion->arena);
    if (path == NULL) {
        return error_no_memory(expansion->err);
    }
    struct buffer text = {0};
    bool ok = file_read_text(path, MAX_VALUE_BYTES, &text, expansion->err);
    if (!ok && expansion->err->kind != ERROR_KIND_MEMORY) {
        const struct error cause = *expansion->err;
        node_fail(node, expansion->err, "%s: %s", path, cause.message);
    }
    while (text.length > 0 && strchr("\r\n", text.data[text.length - 1]) != NULL) {
        text.length--;
    }
    buffer_append(out, text.data, text.length);
    buffer_deinit(&text);
    return ok;
}

static bool add_variable(struct expansion *expansion, const struct node *node, char *name,
                         struct buffer *out)
{
    char *otherwise = strstr(name, ":-");
    if (otherwise != NULL) {
        *otherwise = '\0';
        otherwise += strlen(":-");
    }
    size_t start = out->length;
    size_t length = MAX_VALUE_BYTES;
    char *value = buffer_extend(out, MAX_VALUE_BYTES);
    if (value == NULL) {
        return error_no_memory(expansion->err);
    }
    int result = uv_os_getenv(name, value, &length);
    buffer_truncate(out, start + (result == 0 ? length : 0));
    if (result == UV_ENOBUFS ||
        (result == 0 && utf8_valid_length((uint8_t *)value, length) < length)) {
        return node_fail(node, expansion->err,
                         "the environment variable %.80s is not UTF-8 text of less than %d KiB",
                         name, MAX_VALUE_BYTES / 1024);
    }
    if (otherwise != NULL && out->length == start) {
        buffer_append_text(out, otherwise);
    }
    return result == 0 || otherwise != NULL ||
           node_fail(node, expansion->err, "the environment variable %.80s is not set", name);
}

/* Returns what follows the reference, or NULL. */
static const char *add_reference(struct expansion *expansion, const struct node *node,
                                 const char *start, struct buffer *out)
{
    const char *end = strchr(start, '}');
    if (end == NULL) {
        node_fail(node, expansion->err, "'${' has no '}'; write $$ for a dollar sign");
        return NULL;
    }
    char *name = arena_copy(expansion->arena, start, (size_t)(end - start));
    if (name == NULL) {
        error_no_memory(expansion->err);
        return NULL;
    }
    bool ok = text_starts_with(name, "file:") && !text_starts_with(name, "file:-")
                  ? add_file(expansion, node, name + strlen("file:"), out)
                  : add_variable(expansion, node, name, out);
    return ok ? end + 1 : NULL;
}

static bool expand_scalar(struct expansion *expansion, struct node *node)
{
    struct buffer out = {0};
    const char *next = node->text;
    while (next != NULL && *next != '\0' && out.length <= MAX_VALUE_BYTES) {
        if (text_starts_with(next, "${")) {
            next = add_reference(expansion, node, next + 2, &out);
        } else {
            buffer_append_char(&out, *next);
            next += text_starts_with(next, "$$") ? 2 : 1;
        }
    }
    bool ok = next != NULL && (out.length <= MAX_VALUE_BYTES ||
                               node_fail(node, expansion->err, "the value is longer than %d KiB",
                                         MAX_VALUE_BYTES / 1024));
    if (ok) {
        node->written = strstr(node->text, "${") != NULL ? node->text : NULL;
        node->text = out.failed ? NULL : arena_copy(expansion->arena, out.data, out.length);
        ok = node->text != NULL || error_no_memory(expansion->err);
    }
    buffer_deinit(&out);
    node->is_refused |= !ok;
    return findings_keep(expansion->findings, ok, expansion->err);
}

static bool expand(struct expansion *expansion, struct node *node)
{
    for (size_t i = 0; i < node->count; i++) {
        if (!expand(expansion, node->items[i])) {
            return false;
        }
    }
    if (strchr(node->text, '$') == NULL ||
        map_find(&expansion->done, &node, sizeof(struct node *)) != NULL) {
        return true;
    }
    return map_insert(&expansion->done, &node, sizeof(struct node *)) != NULL
               ? expand_scalar(expansion, node)
               : error_no_memory(expansion->err);
}

bool expansion_apply(struct node *root, struct arena *arena, struct findings *findings,
                     struct error *err)
{
    struct expansion expansion = {.arena = arena, .findings = findings, .err = err};
    map_init(&expansion.done, 0);
    bool ok = expand(&expansion, root);
    map_deinit(&expansion.done);
    return ok;
}
