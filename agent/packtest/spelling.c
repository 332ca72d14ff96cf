#include "packtest/spelling.h"

#include <string.h>

#include "base/text.h"
#include "rules/status_names.h"

static bool is_built_in(const char *value)
{
    static const char *const words[] = {"",     "true",  "false", "timeout",  "other", "unexported",
                                        "info", "error", "fatal", "internal", "debug", "warn"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcmp(words[i], value) == 0) {
            return true;
        }
    }
    return ascii_is_digit(value[value[0] == '-']) || status_names_has(value);
}

static bool is_inside_word(const char *text, const char *at)
{
    return at > text && ascii_is_word(at[-1]) && ascii_is_word(at[0]);
}

/* Functions such as basename take a part of a text, but seldom a part of a word. */
static bool text_has(const char *text, const char *value)
{
    for (const char *at = text; *at != '\0'; at++) {
        size_t i = 0;
        while (value[i] != '\0' && (at[i] == value[i] || ascii_lower(at[i]) == value[i])) {
            i++;
        }
        if (value[i] == '\0' && !is_inside_word(text, at) && !is_inside_word(text, at + i)) {
            return true;
        }
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): a document's depth is bounded. */
static bool node_has(const struct node *node, const struct node *skipped, const char *value)
{
    if (node == NULL || node == skipped) {
        return false;
    }
    bool found = text_has(node->text, value);
    for (size_t i = 0; !found && i < node->count; i++) {
        found = node_has(node->items[i], skipped, value) ||
                (node->kind == NODE_MAP && strcmp(node->keys[i]->text, value) == 0);
    }
    return found;
}

bool spelling_is_known(const struct node *pack, const char *value)
{
    const struct node *tests = node_get(pack, "tests");
    bool found = is_built_in(value) || node_has(pack, tests, value);
    for (size_t i = 0; !found && i < node_list_count(tests); i++) {
        const struct node *test = node_list_item(tests, i);
        found = node_has(node_get(test, "events"), NULL, value) ||
                node_has(node_get(test, "params"), NULL, value);
    }
    return found;
}
