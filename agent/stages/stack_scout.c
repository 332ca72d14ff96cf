#include "stages/stack_scout.h"

#include "base/mem.h"
#include "base/timestamp.h"

/* The second half of a stack is sought this far ahead. The definition of a key is sought to the end
 * of the files, for as long as the stacks on the way fit in memory. */
enum { LEAD_SECONDS = 30, LEAD_EVENTS = 2000000, MAX_BYTES = 64 * 1024 * 1024 };

bool stack_scout_open(struct stack_scout *scout, const struct feed *feed, struct error *err)
{
    *scout = (struct stack_scout){.reached_ns = INT64_MIN};
    stack_join_init(&scout->join);
    return feed_open_again(&scout->feed, feed, err);
}

void stack_scout_close(struct stack_scout *scout)
{
    stack_join_deinit(&scout->join);
    feed_close(&scout->feed);
}

/* Damage is for the caller's own reader to report, when it gets there. */
static void advance(struct stack_scout *scout)
{
    struct source *source = scout->feed.source;
    const struct event *event = NULL;
    enum source_step step = source->next(source, &event, &scout->feed.failure);
    if (step == SOURCE_STEP_EVENT) {
        stack_join_note(&scout->join, event);
        scout->reached_ns = event_time(event);
        scout->lead++;
    }
    scout->feed.has_failed = step == SOURCE_STEP_FAILED;
    scout->has_ended = step == SOURCE_STEP_END || scout->feed.has_failed;
}

static bool may_advance(const struct stack_scout *scout)
{
    return !scout->has_ended && scout->join.bytes < mem_scale(MAX_BYTES);
}

void stack_scout_skip(struct stack_scout *scout, int64_t unix_ns)
{
    while (!scout->has_ended && scout->reached_ns < unix_ns) {
        stack_join_expire(&scout->join, unix_ns);
        scout->lead = 0;
        advance(scout);
    }
}

void stack_scout_find(struct stack_scout *scout, const struct event *event, struct stack *stack)
{
    int64_t now_ns = event_time(event);
    int64_t horizon_ns = timestamp_add(now_ns, LEAD_SECONDS * NS_PER_SECOND);
    stack_join_expire(&scout->join, now_ns);
    while (may_advance(scout) &&
           (scout->lead <= 0 || (scout->reached_ns <= horizon_ns && scout->lead < LEAD_EVENTS) ||
            stack_join_awaits_key(&scout->join, event))) {
        advance(scout);
    }
    stack_join_take(&scout->join, event, stack);
    scout->lead--;
}

bool stack_scout_map_code(const struct feed *feed, struct code_map *map, struct error *err)
{
    struct feed again;
    bool ok = feed_open_again(&again, feed, err);
    const struct event *event = NULL;
    while (ok && (event = feed_next(&again)) != NULL) {
        catalog_observe(map->reader.catalog, event);
        code_map_note(map, event);
    }
    ok = ok && feed_check(&again, err);
    feed_close(&again);
    return ok;
}
