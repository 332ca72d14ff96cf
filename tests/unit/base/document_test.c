#include "support/unit.h"

#include "base/document.h"
#include "base/file.h"

#define BYTES(text) text, sizeof(text) - 1
#define TEN(alias)                                                                            \
    "[" alias "," alias "," alias "," alias "," alias "," alias "," alias "," alias "," alias \
    "," alias "]\n"

static const struct file_case {
    const char *name;
    const char *bytes;
    size_t length;
    const char *error; /* NULL if the file says k: é. */
} file_cases[] = {
    {"no last newline", BYTES("k: \xC3\xA9"), NULL},
    {"UTF-8 with a mark, CRLF", BYTES("\xEF\xBB\xBFk: \xC3\xA9\r\n"), NULL},
    {"UTF-16LE", BYTES("\xFF\xFEk\0:\0 \0\xE9\0\r\0\n\0"), NULL},
    {"UTF-16BE", BYTES("\xFE\xFF\0k\0:\0 \0\xE9"), NULL},
    {"UTF-16 without a mark", BYTES("k\0:\0 \0\xE9\0"), NULL},
    {"a key in capitals, an alias", BYTES("a: &x \xC3\xA9\nK: *x"), NULL},
    {"a code page", BYTES("# x\nk: \xE9"), "d.yaml: line 2: byte 0xE9 is not UTF-8"},
    {"a tab", BYTES("a:\n\tk: 1"), "d.yaml:2:1: this line is indented with a tab"},
    {"a duplicate", BYTES("k: 1\nk: 2"), "d.yaml:2:1: duplicate key 'k' (also on line 1)"},
    {"a Windows path", BYTES("k: \"C:\\data\""), "put text with backslashes in single quotes"},
    {"a path that passes for escapes", BYTES("k: \"C:\\new\""), "in single quotes"},
    {"a path with a rare line break", BYTES("k: \"C:\\ProgramData\""), "1:7: in double quotes"},
    {"a path with a hex escape", BYTES("k: \"C:\\x64\""), "1:7: in double quotes"},
    {"escapes as programs write them", BYTES("p: \"C:\\\\Logs\\xE9\"\nk: \"\\xE9\""), NULL},
    {"UTF-32", BYTES("\xFF\xFE\0\0k\0\0\0"), "d.yaml: this looks like UTF-32"},
    {"two colons", BYTES("k: b: c"), "d.yaml:1:5: a second ': ' in one value"},
    {"no space after a colon", BYTES("a: 1\nk:2\nb: 3"), "d.yaml:2:1: expected 'key: value'"},
    {"a backtick", BYTES("k: `a b`"), "d.yaml:1:4: a value that starts with this character"},
    {"a pattern", BYTES("k: *exe"), "put quotes around text that starts with '*'"},
    {"a control character", BYTES("a: 1\nk: b\1"), "d.yaml:2:5: control characters"},
    {"a tag", BYTES("k: !x 1"), "d.yaml:1:4: tags are not supported"},
    {"a tag directive", BYTES("# %TAG\n%TAG !e! x\n---\nk: 1"), "d.yaml:2:1: tags are not"},
    {"a merge", BYTES("a: &a {}\n<<: *a"), "d.yaml:2:1: merge keys"},
    {"an alias of itself", BYTES("k: &a [*a]"), "*a has no anchor"},
    {"two documents", BYTES("k: 1\n---\nk: 2"), "d.yaml:2:1: a file holds one document"},
    {"an open bracket", BYTES("k: [1,\n  2\n"), "that starts on line 1"},
    {"deep nesting", BYTES("[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[["), "nested deeper than 32 levels"},
    {"multiplying aliases",
     BYTES("a: &a " TEN("1") "b: &b " TEN("*a") "c: &c " TEN("*b") "d: &d " TEN("*c") "e: " TEN(
         "*d")),
     "more than 100000 values"},
};

static void reads_files_as_people_save_them(void **state)
{
    const struct file_case *row = *state;
    struct arena arena = {0};
    struct error err;
    assert_true(file_write_all("d.yaml", row->bytes, row->length, &err));
    const struct node *root = document_read(&arena, "d.yaml", false, NULL, &err);
    if (row->error == NULL) {
        assert_non_null(root);
        assert_string_equal(node_get(root, "k")->text, "\xC3\xA9");
    } else {
        assert_null(root);
        assert_int_equal(err.kind, ERROR_KIND_USAGE);
        unit_assert_contains(err.message, row->error);
    }
    arena_deinit(&arena);
}

static void a_guid_in_braces_is_text(void **state)
{
    (void)state;
    static const char text[] = "k: {00112233-4455-6677-8899-AABBCCDDEEFF}";
    struct arena arena = {0};
    struct error err;
    const struct node *root = document_parse(&arena, "d", text, strlen(text), &err);
    assert_string_equal(node_get(root, "k")->text, text + strlen("k: "));
    arena_deinit(&arena);
}

static void refuses_a_large_file(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct buffer text = {0};
    struct error err;
    buffer_printf(&text, "k: %*s", DOCUMENT_MAX_BYTES, "1");
    assert_true(file_write_all("d.yaml", text.data, text.length, &err));
    assert_null(document_read(&arena, "d.yaml", false, NULL, &err));
    assert_string_equal(err.message, "d.yaml: the file is larger than the limit of 1024 KiB");
    buffer_deinit(&text);
}

static void refuses_text_that_aliases_multiply(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct buffer text = {0};
    struct error err;
    buffer_printf(&text, "a: &a '%50000s'\nb: &b " TEN("*a") "c: " TEN("*b"), "");
    assert_null(document_parse(&arena, "d", text.data, text.length, &err));
    assert_string_equal(err.message, "d:3:26: more than 4 MiB of text, aliases included");
    buffer_deinit(&text);
    arena_deinit(&arena);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(reads_files_as_people_save_them, file_cases),
        UNIT_TEST(a_guid_in_braces_is_text),
        UNIT_TEST(refuses_a_large_file),
        UNIT_TEST(refuses_text_that_aliases_multiply),
    };
    return UNIT_RUN(tests);
}
