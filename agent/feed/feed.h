/* feed.h: reads trace files for a command. It logs their damage, and shows a progress bar on a
 * terminal once reading has taken a while. */
#ifndef FEED_FEED_H
#define FEED_FEED_H

#include "event/source.h"

struct feed {
    struct source *source;
    bool has_failed; /* The error is in `failure`. */
    struct error failure;
    uint64_t damage_count;
    bool is_quiet; /* It logs no damage. */
    bool shows_progress;
    uint64_t next_draw_ns;
};

/* Unpacks archives, and adds NAME.kernel.etl to NAME.etl with a line that says so. For a second
 * pass, use feed_open_again. Call feed_close also after a failure. */
bool feed_open(struct feed *feed, const char *const *paths, size_t count, struct error *err);

/* Another feed of the same events from their start, for a pass before or beside that of `first`.
 * It is cheap, since it shares the open and unpacked files, and it logs nothing. Close it before
 * `first`, also after a failure. */
bool feed_open_again(struct feed *feed, const struct feed *first, struct error *err);

void feed_close(struct feed *feed);

/* The slow path of feed_next. */
const struct event *feed_resume(struct feed *feed, enum source_step step);

/* NULL at the end, and after a failure. */
static inline const struct event *feed_next(struct feed *feed)
{
    const struct event *event = NULL;
    enum source_step step = feed->source->next(feed->source, &event, &feed->failure);
    return step == SOURCE_STEP_EVENT ? event : feed_resume(feed, step);
}

/* False, with the reason in `err`, if reading has failed. */
bool feed_check(const struct feed *feed, struct error *err);

/* How many events a reader may handle between two calls of feed_show_progress. */
enum { FEED_EVENTS_PER_TURN = 4096 };

void feed_show_progress(struct feed *feed);

/* Logs the loss that the files recorded. */
void feed_log_losses(const struct feed *feed);

#endif
