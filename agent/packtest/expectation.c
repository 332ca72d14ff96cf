#include "packtest/expectation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/quantity.h"
#include "base/text.h"
#include "packtest/spelling.h"

enum { MAX_SHOWN_LINES = 24 };

/* Sums of decimal fractions are not exact. */
#define TOLERANCE 1e-9

enum order { BELOW = 1, EQUAL = 2, ABOVE = 4 };

struct expectation {
    const struct series_line *line;
    bool wants_absence;
    unsigned orders; /* How the actual value may compare with `number`. */
    double number;
};

static bool read_verdict(struct expectation *expectation, struct error *err)
{
    static const struct {
        const char *sign;
        unsigned orders;
    } comparisons[] = {
        {"<=", BELOW | EQUAL}, {">=", ABOVE | EQUAL}, {"<", BELOW}, {">", ABOVE}, {"", EQUAL}};
    const char *text = expectation->line->rest;
    size_t i = 0;
    while (!text_starts_with(text, comparisons[i].sign)) {
        i++;
    }
    text += strlen(comparisons[i].sign);
    expectation->orders = comparisons[i].orders;
    expectation->wants_absence = text_equal_nocase(expectation->line->rest, "absent");
    struct value number;
    if (quantity_parse(text + strspn(text, " "), &number)) {
        expectation->number = value_to_double(number);
        return true;
    }
    return expectation->wants_absence ||
           error_set(err, ERROR_KIND_USAGE,
                     "expected a value such as 3, 5ms, > 0 or absent after the name, found '%.80s'",
                     expectation->line->rest);
}

static bool check_name(const struct outcome *outcome, const char *name, struct error *err)
{
    struct suggestion nearest = suggestion_for(name);
    for (const struct outcome_term *term = outcome->terms; term != NULL; term = term->next) {
        if (strcmp(term->name, name) == 0) {
            return true;
        }
    }
    for (const struct outcome_term *term = outcome->terms; term != NULL; term = term->next) {
        suggestion_offer(&nearest, term->name);
    }
    const char *what = text_starts_with(name, "log:") ? "log" : "metric";
    error_set(err, ERROR_KIND_USAGE, "unknown %s '%.200s'",
              text_starts_with(name, "span:") ? "span with a 'trace'" : what, name);
    return suggestion_append(&nearest, err);
}

static bool check_label(const struct outcome *outcome, const char *name, const char *key,
                        struct error *err)
{
    struct suggestion nearest = suggestion_for(key);
    for (const struct outcome_term *term = outcome->terms; term != NULL; term = term->next) {
        if (term->label[0] == '\0' || strcmp(term->name, name) != 0) {
            continue;
        }
        if (strcmp(term->label, key) == 0) {
            return true;
        }
        suggestion_offer(&nearest, term->label);
    }
    error_set(err, ERROR_KIND_USAGE, "%s has no label '%.80s'", name, key);
    return suggestion_append(&nearest, err);
}

/* Whole numbers are counts, which have to be exact however large they are. */
static enum order compare(double actual, double expected)
{
    bool are_whole = actual == floor(actual) && expected == floor(expected);
    if (fabs(actual - expected) <= (are_whole ? 0 : TOLERANCE * fabs(expected))) {
        return EQUAL;
    }
    return actual < expected ? BELOW : ABOVE;
}

static bool has_value(const struct series_line *line, const struct series_label *label)
{
    const char *actual = series_line_label(line, label->key);
    struct value number;
    if ((strcmp(label->key, "le") == 0 || strcmp(label->key, "$duration") == 0) &&
        quantity_parse(label->value, &number)) {
        return compare(strtod(actual, NULL), value_to_double(number)) == EQUAL;
    }
    return strcmp(actual, label->value) == 0;
}

/* A bound that the histogram lacks would match nothing, and so pass for an empty bucket. */
static bool check_bound(const struct outcome *outcome, const char *name,
                        const struct series_label *bound, struct error *err)
{
    bool has_series = false;
    for (const struct series_line *line = outcome->lines; line != NULL; line = line->next) {
        if (strcmp(line->name, name) == 0) {
            has_series = true;
            if (has_value(line, bound)) {
                return true;
            }
        }
    }
    return !has_series ||
           error_set(err, ERROR_KIND_USAGE, "%s has no bound of %.80s", name, bound->value);
}

static bool check_names(const struct outcome *outcome, const struct series_line *line,
                        struct error *err)
{
    bool ok = check_name(outcome, line->name, err);
    for (const struct series_label *label = line->labels; ok && label != NULL;
         label = label->next) {
        ok = check_label(outcome, line->name, label->key, err) &&
             (strcmp(label->key, "le") != 0 || check_bound(outcome, line->name, label, err));
    }
    return ok;
}

static bool matches(const struct series_line *line, const struct series_line *wanted)
{
    bool is_match = strcmp(line->name, wanted->name) == 0;
    for (const struct series_label *label = wanted->labels; is_match && label != NULL;
         label = label->next) {
        is_match = has_value(line, label) != label->is_negated;
    }
    return is_match;
}

static bool holds(const struct expectation *expectation, double sum, size_t count)
{
    return expectation->wants_absence ? count == 0
                                      : (compare(sum, expectation->number) & expectation->orders);
}

/* Such a line fails if the value is misspelt. One that does not parse is its own test's error. */
static bool demands_value(const struct node *node, const char *value)
{
    struct arena arena = {0};
    struct error ignored;
    struct expectation other = {.line = series_line_parse(&arena, node->text, &ignored)};
    bool needs_series =
        other.line != NULL && read_verdict(&other, &ignored) && !holds(&other, 0, 0);
    bool found = false;
    for (const struct series_label *label = needs_series ? other.line->labels : NULL; label != NULL;
         label = label->next) {
        found |= !label->is_negated && strcmp(label->value, value) == 0;
    }
    arena_deinit(&arena);
    return found;
}

static bool is_vouched_for(const struct node *pack, const char *value)
{
    const struct node *tests = node_get(pack, "tests");
    bool found = spelling_is_known(pack, value);
    for (size_t i = 0; !found && i < node_list_count(tests); i++) {
        const struct node *lines = node_get(node_list_item(tests, i), "expect");
        for (size_t j = 0; !found && j < node_list_count(lines); j++) {
            found = demands_value(node_list_item(lines, j), value);
        }
    }
    return found;
}

/* A misspelt value matches nothing, and so would pass wherever nothing is expected. */
static bool check_value(const struct node *pack, const struct outcome *outcome, const char *name,
                        const struct series_label *label, struct error *err)
{
    struct suggestion nearest = suggestion_for(label->value);
    for (const struct series_line *line = outcome->lines; line != NULL; line = line->next) {
        const char *actual = series_line_label(line, label->key);
        if (strcmp(actual, label->value) == 0) {
            return true;
        }
        if (actual[0] != '\0' && strcmp(line->name, name) == 0) {
            suggestion_offer(&nearest, actual);
        }
    }
    if (is_vouched_for(pack, label->value)) {
        return true;
    }
    error_set(
        err, ERROR_KIND_USAGE,
        "the line cannot fail: no rule, event or other line of the pack has the value '%.80s'",
        label->value);
    return suggestion_append(&nearest, err);
}

static bool check_values(const struct node *pack, const struct outcome *outcome,
                         const struct expectation *expectation, struct error *err)
{
    const struct series_line *line = expectation->line;
    if (pack == NULL || !holds(expectation, 0, 0) || text_starts_with(line->name, "etwmeter_")) {
        return true;
    }
    bool ok = true;
    for (const struct series_label *label = line->labels; ok && label != NULL;
         label = label->next) {
        ok = label->is_negated || strcmp(label->key, "le") == 0 ||
             check_value(pack, outcome, line->name, label, err);
    }
    return ok;
}

void expectation_show_lines(const struct outcome *outcome, const char *name, struct buffer *out)
{
    size_t count = 0;
    for (const struct series_line *line = outcome->lines; line != NULL; line = line->next) {
        if (strcmp(line->name, name) == 0 && count++ < MAX_SHOWN_LINES) {
            buffer_append_text(out, "      ");
            json_append_escaped(out, line->text, strlen(line->text), false);
            buffer_append_char(out, '\n');
        }
    }
    if (count > MAX_SHOWN_LINES) {
        buffer_printf(out, "      and %zu more\n", count - MAX_SHOWN_LINES);
    }
}

static void judge(const struct node *node, const struct expectation *expectation,
                  const struct outcome *outcome, struct buffer *misses)
{
    const struct series_line *wanted = expectation->line;
    double sum = 0;
    size_t count = 0;
    for (const struct series_line *line = outcome->lines; line != NULL; line = line->next) {
        if (matches(line, wanted)) {
            sum += strtod(line->rest, NULL);
            count++;
        }
    }
    if (holds(expectation, sum, count)) {
        return;
    }
    size_t length = (size_t)(wanted->rest - wanted->text);
    buffer_append_text(misses, "  ");
    json_append_escaped(misses, node->file, strlen(node->file), false);
    buffer_printf(misses, ":%" PRIu32 ":%" PRIu32 ": ", node->line, node->column);
    json_append_escaped(misses, wanted->text, length - (wanted->text[length - 1] == ' '), false);
    buffer_printf(misses, "\n    expected: %s\n    actual:   %.15g%s\n", wanted->rest, sum,
                  count == 0 ? " (nothing matches)" : "");
    expectation_show_lines(outcome, wanted->name, misses);
}

bool expectation_check(const struct node *node, const struct node *pack,
                       const struct outcome *outcome, struct buffer *misses, struct error *err)
{
    if (node->text[0] == '\0') {
        return node_fail(node, err,
                         "expected a line such as 'name{label=\"value\"} 1'; one with ': ' in it "
                         "needs quotes");
    }
    struct arena arena = {0};
    struct expectation expectation = {.line = series_line_parse(&arena, node->text, err)};
    bool ok = expectation.line != NULL && check_names(outcome, expectation.line, err) &&
              read_verdict(&expectation, err) && check_values(pack, outcome, &expectation, err);
    if (ok) {
        judge(node, &expectation, outcome, misses);
    }
    arena_deinit(&arena);
    return ok || node_wrap(node, err);
}
