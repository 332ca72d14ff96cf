/* slow_spans.h: the few slowest spans, as text for a page. It has a fixed size and allocates
 * nothing. */
#ifndef AGGREGATE_SLOW_SPANS_H
#define AGGREGATE_SLOW_SPANS_H

#include "aggregate/attribute.h"
#include "base/timestamp.h"

enum { SLOW_SPANS_MAX = 20 };

#define SLOW_SPANS_RECENT_NS (15 * NS_PER_MINUTE)

struct slow_span {
    int64_t end_unix_ns;
    int64_t duration_ns;
    bool failed;
    size_t text_count;
    /* NUL-ended texts: the pack, the span's name, then each attribute's key and value. A long text
     * is cut, and ends with an ellipsis. */
    char texts[1024];
};

/* A zeroed one is empty, and is for a live agent: spans give way once they are no longer recent. */
struct slow_spans {
    bool is_for_all_time;
    size_t count;
    struct slow_span spans[SLOW_SPANS_MAX]; /* In no order. */
};

/* The emptied place of a span that ranks among the slowest, or NULL. */
struct slow_span *slow_spans_admit(struct slow_spans *slow, int64_t end_unix_ns,
                                   int64_t duration_ns);

/* Attributes that are null or find no room are left out. */
void slow_span_describe(struct slow_span *span, const char *pack, struct value name,
                        const struct attribute *attributes, size_t count);

bool slow_spans_is_current(const struct slow_spans *slow, const struct slow_span *span,
                           int64_t now_unix_ns);

#endif
