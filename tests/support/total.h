/* total.h: reads a figure from a snapshot. */
#ifndef SUPPORT_TOTAL_H
#define SUPPORT_TOTAL_H

#include <string.h>

#include "aggregate/snapshot.h"

/* The sum of a counter's or gauge's series: all, or those with a label whose text is `label`. */
static inline int64_t total_of(const struct snapshot *snapshot, const char *name, const char *label)
{
    int64_t total = 0;
    for (const struct snapshot_metric *metric = snapshot->metrics; metric != NULL;
         metric = metric->next) {
        for (size_t i = 0; strcmp(metric->info.name, name) == 0 && i < metric->point_count; i++) {
            const struct snapshot_point *point = &metric->points[i];
            bool has_label = label == NULL;
            for (size_t at = 0; !has_label && at < point->attribute_count; at++) {
                char room[VALUE_TEXT_SIZE];
                has_label =
                    strcmp(value_to_text(point->attributes[at].value, room).text, label) == 0;
            }
            total += has_label ? (int64_t)value_to_double(point->number) : 0;
        }
    }
    return total;
}

#endif
