/* series_line.h: NAME{label="value",...} REST, the form of both results and expectations. */
#ifndef PACKTEST_SERIES_LINE_H
#define PACKTEST_SERIES_LINE_H

#include "base/arena.h"
#include "base/error.h"

struct series_label {
    const char *key; /* As Prometheus spells it, unless it starts with '$'. */
    const char *value;
    bool is_negated; /* Written with "!=". */
    struct series_label *next;
};

struct series_line {
    const char *text; /* Borrowed, as is `rest`. */
    const char *name;
    struct series_label *labels;
    const char *rest;
    struct series_line *next;
};

/* The result lives in `arena`. Errors name no place. */
struct series_line *series_line_parse(struct arena *arena, const char *text, struct error *err);

/* "" for a label that the line lacks. */
const char *series_line_label(const struct series_line *line, const char *key);

#endif
