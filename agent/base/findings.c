#include "base/findings.h"

#include <string.h>

#include "base/text.h"

/* Aliases can repeat one mistake far more often than it is worth meeting. */
enum { MAX_OFFERED = 10 * FINDINGS_MAX };

static struct error *item(const struct findings *findings, size_t index)
{
    return (struct error *)(void *)findings->kept.data + index;
}

static bool is_same_file(const struct error *a, const struct error *b)
{
    return a->place.file_length == b->place.file_length &&
           strncmp(a->message, b->message, a->place.file_length) == 0;
}

static size_t find_position(const struct findings *findings, const struct error *err)
{
    size_t position = findings->count;
    for (size_t i = 0; i < findings->count; i++) {
        const struct error_place *other = &item(findings, i)->place;
        if (!is_same_file(item(findings, i), err)) {
            continue;
        }
        if (other->line > err->place.line ||
            (other->line == err->place.line && other->column > err->place.column)) {
            return i;
        }
        position = i + 1;
    }
    return position;
}

bool findings_keep(struct findings *findings, bool ok, const struct error *err)
{
    if (ok || findings == NULL || err->kind != ERROR_KIND_USAGE) {
        return ok;
    }
    if (++findings->offered > MAX_OFFERED) {
        findings->is_cut = true;
        return false;
    }
    if (err->place.is_sequel) {
        return true;
    }
    for (size_t i = 0; i < findings->count; i++) {
        if (strcmp(item(findings, i)->message, err->message) == 0) {
            return true;
        }
    }
    if (findings->count == FINDINGS_MAX || buffer_extend(&findings->kept, sizeof *err) == NULL) {
        findings->is_cut = true;
        return false;
    }
    size_t position = find_position(findings, err);
    struct error *slot = item(findings, position);
    memmove(slot + 1, slot, (findings->count++ - position) * sizeof *slot);
    *slot = *err;
    return true;
}

bool findings_check_map(struct findings *findings, const struct node *node, const char *const *keys,
                        struct error *err)
{
    bool ok = node_check_map(node, NULL, err);
    for (size_t i = 0; ok && node != NULL && keys != NULL && i < node->count; i++) {
        ok = findings_keep(findings, node_check_key(node, i, keys, err), err);
    }
    return ok;
}

void findings_write(const struct findings *findings, struct buffer *out)
{
    for (size_t i = 0; i < findings->count; i++) {
        struct error finding = *item(findings, i);
        int length = finding.place.prefix_length;
        text_make_printable(finding.message);
        buffer_printf(out, "%.*serror: %s\n%s", length, finding.message, finding.message + length,
                      finding.place.excerpt);
    }
}

void findings_deinit(struct findings *findings)
{
    buffer_deinit(&findings->kept);
    *findings = (struct findings){0};
}
