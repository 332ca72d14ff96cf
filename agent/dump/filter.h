/* filter.h: which events a dump shows. An event must pass each kind of filter, and passes a kind if
 * it matches any of its values. One thread. */
#ifndef DUMP_FILTER_H
#define DUMP_FILTER_H

#include "dump/processes.h"
#include "dump/writer.h"
#include "event/subscription.h"
#include "schema/catalog.h"

enum { FILTER_MAX_VALUES = 64 }; /* Of one kind. */

struct filter_time {
    const char *text; /* NULL if there is no such limit. */
    int64_t ns;
    bool is_offset; /* From the first event. */
};

struct filter {
    struct filter_provider {
        const char *text;
        struct guid guid; /* As given, or as derived from the name. */
    } providers[FILTER_MAX_VALUES];
    size_t provider_count;
    struct process_choice processes;
    struct id_set ids;
    bool has_ids;
    struct filter_time from;
    struct filter_time until;

    /* What was seen, each regardless of the other filters. The first two have a bit per value. */
    uint64_t matched_providers;
    uint64_t matched_processes;
    bool matched_id;
    bool matched_time;
    uint64_t events;
    uint64_t passed;
    int64_t first_ns;
    int64_t last_ns;
};

void filter_init(struct filter *filter);
void filter_deinit(struct filter *filter);

/* Each borrows the text of a flag. */
bool filter_add_provider(struct filter *filter, const char *text, struct error *err);
bool filter_add_ids(struct filter *filter, const char *text, struct error *err);
bool filter_add_process(struct filter *filter, const char *text, struct error *err);
bool filter_set_from(struct filter *filter, const char *text, struct error *err);
bool filter_set_until(struct filter *filter, const char *text, struct error *err);

/* Show it every event, in order. */
bool filter_passes(struct filter *filter, const struct record *record);

/* Logs a hint for each filter that matched nothing. */
void filter_log_hints(const struct filter *filter, const struct catalog *catalog);

#endif
