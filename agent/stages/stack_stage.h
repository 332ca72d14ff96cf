/* stack_stage.h: stands between a source and the engine, and gives an event whose stack a rule
 * reads an EVENT_EXTENDED_STACK_TEXT item. A pipeline with no such rule has no stage. One thread.
 */
#ifndef STAGES_STACK_STAGE_H
#define STAGES_STACK_STAGE_H

#include "aggregate/snapshot.h"
#include "feed/feed.h"
#include "rules/ruleset.h"

struct stack_stage;

/* Call it before a ruleset runs. It opens or closes `*stage` as the rules need; a live one must
 * have been drained. `feed` is borrowed, and NULL for a live source. */
bool stack_stage_prepare(struct stack_stage **stage, const struct ruleset *set,
                         const struct feed *feed, struct error *err);

/* Accepts NULL. Close it before the feed. */
void stack_stage_close(struct stack_stage *stage);

/* For files: show it every event from now on. The result lasts until the next call. */
const struct event *stack_stage_pass(struct stack_stage *stage, const struct ruleset *set,
                                     const struct event *event);

/* For a live source: in place of its `next`. Events are held back, so that stacks can catch up. */
enum source_step stack_stage_next(struct stack_stage *stage, const struct ruleset *set,
                                  struct source *source, const struct event **event,
                                  struct error *err);

/* While it drains, stack_stage_next hands out what is held at once, and is then idle. */
void stack_stage_set_draining(struct stack_stage *stage, bool is_draining);

/* Lowers a time before which the source has no more events to one before which the stage has none
 * either. Accepts NULL. */
int64_t stack_stage_settled_time(const struct stack_stage *stage, int64_t source_ns);

/* Adds its self-metric. Accepts NULL. */
void stack_stage_report(const struct stack_stage *stage, int64_t start_unix_ns,
                        struct snapshot *snapshot);

#endif
