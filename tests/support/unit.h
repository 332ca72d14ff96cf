/* unit.h: CMocka, with table-driven tests and a leak check after every test.
 *
 *     static const struct u32_case {
 *         const char *name;
 *         ...
 *     } u32_cases[] = {{"low byte comes first", ...}, ...};
 *
 *     static void reads_u32(void **state)
 *     {
 *         const struct u32_case *row = *state;
 *         ...
 *     }
 *
 *     int main(void)
 *     {
 *         const struct unit_test tests[] = {
 *             UNIT_TEST(starts_empty),
 *             UNIT_ROWS(reads_u32, u32_cases),
 *         };
 *         return UNIT_RUN(tests);
 *     }
 *
 * ctest starts each program in a folder of its own, where it may write files. */
#ifndef SUPPORT_UNIT_H
#define SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/mem.h"

#ifdef __clang_analyzer__
/* A failed assertion leaves the test by longjmp, which the static analyser cannot see. */
#undef assert_true
#undef assert_false
#undef assert_non_null
#undef fail
#undef skip
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_false(condition) assert_true(!(condition))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define fail() abort()
#define skip() abort()
#endif

struct unit_test {
    const char *name;
    CMUnitTestFunction function;
    const void *rows; /* NULL for a test that runs once. */
    size_t row_bytes;
    size_t count;
};

#define UNIT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define UNIT_TEST(function) ((struct unit_test){#function, function, NULL, 0, 1})

/* Runs `function` as one test per row, with the row in *state. A row starts with its name, a
 * `const char *`. */
#define UNIT_ROWS(function, rows) \
    ((struct unit_test){#function, function, rows, sizeof((rows)[0]), UNIT_COUNT(rows)})

/* Returns the exit code. A test fails unless it leaves mem_used() as it found it. */
#define UNIT_RUN(tests) unit_run(tests, UNIT_COUNT(tests))

static inline size_t *unit_mem_at_start(void)
{
    static size_t bytes;
    return &bytes;
}

/* This and unit_check_mem are a CMocka setup and teardown, for tests that UNIT_RUN does not run. */
static inline int unit_note_mem(void **state)
{
    (void)state;
    *unit_mem_at_start() = mem_used();
    return 0;
}

static inline int unit_check_mem(void **state)
{
    (void)state;
    mem_fail_at(0, false); /* A test that failed halfway must not starve the next one. */
    if (mem_used() != *unit_mem_at_start()) {
        print_error("leak: %lu bytes were in use before the test and %lu after it\n",
                    (unsigned long)*unit_mem_at_start(), (unsigned long)mem_used());
        return -1;
    }
    return 0;
}

/* Writes the path of a file in the folder of real traces, such as "etl/never-closed.etl". If it is
 * absent, the test is skipped, or fails when ETWMETER_REQUIRE_SHARED is 1. */
static inline void unit_shared_path(char *path, size_t size, const char *relative)
{
    const char *folder = getenv("ETWMETER_SHARED");
    int length = snprintf(path, size, "%s/%s", folder != NULL ? folder : "../shared", relative);
    assert_true(length > 0 && (size_t)length < size);

    FILE *file = fopen(path, "rb");
    if (file != NULL) {
        (void)fclose(file);
        return;
    }
    print_message("%s is absent\n", path);
    const char *required = getenv("ETWMETER_REQUIRE_SHARED");
    if (required != NULL && strcmp(required, "1") == 0) {
        fail();
    }
    skip();
}

static inline void unit_assert_contains(const char *text, const char *part)
{
    if (strstr(text, part) == NULL) {
        fail_msg("\"%s\" is not in \"%s\"", part, text);
    }
}

struct unit_name {
    char text[200];
};

static inline struct CMUnitTest unit_expand(const struct unit_test *test, size_t index,
                                            struct unit_name *name)
{
    struct CMUnitTest expanded = {test->name, test->function, unit_note_mem, unit_check_mem, NULL};
    if (test->rows != NULL) {
        const char *row = (const char *)test->rows + index * test->row_bytes;
        const char *row_name = NULL;
        memcpy(&row_name, row, sizeof row_name);
        (void)snprintf(name->text, sizeof name->text, "%s: %s", test->name, row_name);
        expanded.name = name->text;
        expanded.initial_state = (void *)row;
    }
    return expanded;
}

static inline int unit_run(const struct unit_test *tests, size_t test_count)
{
    size_t total = 0;
    for (size_t i = 0; i < test_count; i++) {
        total += tests[i].count;
    }
    if (total == 0) {
        return EXIT_FAILURE;
    }

    /* The C library allocates these: they must not count as memory of the code under test. */
    struct CMUnitTest *expanded = calloc(total, sizeof *expanded);
    struct unit_name *names = calloc(total, sizeof *names);
    int failures = 1;
    if (expanded != NULL && names != NULL) {
        size_t next = 0;
        for (size_t i = 0; i < test_count; i++) {
            for (size_t row = 0; row < tests[i].count; row++, next++) {
                expanded[next] = unit_expand(&tests[i], row, &names[next]);
            }
        }
        failures = _cmocka_run_group_tests("tests", expanded, total, NULL, NULL);
    }
    free(names);
    free(expanded);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
