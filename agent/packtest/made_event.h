/* made_event.h: an entry of a test's `events`, as the event that a source would hand out. */
#ifndef PACKTEST_MADE_EVENT_H
#define PACKTEST_MADE_EVENT_H

#include "packtest/made_schema.h"

/* `event` points into the rest. */
struct made_event {
    struct event event;
    struct guid activity;
    struct buffer extended;
    struct buffer payload;
};

/* `stamp` is for an event without `$time`. Call made_event_deinit also after a failure. */
bool made_event_init(struct made_event *made, const struct node *node,
                     const struct made_scene *scene, int64_t stamp, struct error *err);
void made_event_deinit(struct made_event *made);

#endif
