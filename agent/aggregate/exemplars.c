#include "aggregate/exemplars.h"

#include <string.h>

#include "aggregate/histogram.h"

static int32_t group_of(const struct metric_info *info, double value)
{
    if (info->type == METRIC_HISTOGRAM) {
        return (int32_t)histogram_explicit_index(info, value);
    }
    return value == 0 ? INT32_MIN : histogram_exp_index(value, 0);
}

/* The place that a new exemplar takes: that of its group, else a free one, else the oldest. */
static size_t choose_place(const struct exemplars *exemplars, const struct metric_info *info,
                           double value)
{
    const struct exemplar *items = exemplars->items;
    int32_t group = group_of(info, value);
    size_t oldest = 0;
    for (size_t i = 0; i < exemplars->count; i++) {
        if (group_of(info, items[i].value) == group) {
            return i;
        }
        oldest = items[i].time_unix_ns < items[oldest].time_unix_ns ? i : oldest;
    }
    return exemplars->count < EXEMPLARS_MAX ? exemplars->count : oldest;
}

void exemplars_offer(struct exemplars *exemplars, const struct metric_info *info, double value,
                     const struct span_record *span)
{
    struct exemplar *items = exemplars->items;
    size_t at = choose_place(exemplars, info, value);
    exemplars->count += at == exemplars->count;
    for (; at > 0 && items[at - 1].value > value; at--) {
        items[at] = items[at - 1];
    }
    for (; at + 1 < exemplars->count && items[at + 1].value < value; at++) {
        items[at] = items[at + 1];
    }
    items[at] = (struct exemplar){.value = value, .time_unix_ns = span->end_unix_ns};
    memcpy(items[at].trace_id, span->trace_id, sizeof span->trace_id);
    memcpy(items[at].span_id, span->span_id, sizeof span->span_id);
}
