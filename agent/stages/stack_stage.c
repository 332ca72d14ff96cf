#include "stages/stack_stage.h"

#include "aggregate/self_metric.h"
#include "base/mem.h"
#include "base/timestamp.h"
#include "rules/stack_demand.h"
#include "stages/stack_delay.h"
#include "stages/stack_scout.h"

enum { LIVE_CODE_BYTES = 16 * 1024 * 1024 };

#define WAIT_NS NS_PER_SECOND
#define FORGET_INTERVAL_NS (10 * NS_PER_SECOND)

struct stack_stage {
    struct catalog *catalog; /* Its own, as the rules' is replaced by a reload. */
    struct code_map code;
    struct stack_scout scout; /* For files, */
    struct stack_delay delay; /* or for a live source. */
    bool has_begun;
    int64_t next_forget_ns;
    uint64_t unwritten; /* Stacks whose text found no memory. */

    struct stack stack;
    struct event event;
    struct buffer text;
    struct buffer extended;
};

static bool start(struct stack_stage *stage, const struct feed *feed, struct error *err)
{
    stage->catalog = catalog_create(err);
    code_map_init(&stage->code, stage->catalog, FACT_MODULE,
                  feed == NULL ? mem_scale(LIVE_CODE_BYTES) : STACK_SCOUT_MAX_CODE_BYTES);
    stack_delay_init(&stage->delay, NULL, WAIT_NS);
    return stage->catalog != NULL &&
           (feed == NULL || (stack_scout_map_code(feed, &stage->code, err) &&
                             stack_scout_open(&stage->scout, feed, err)));
}

bool stack_stage_prepare(struct stack_stage **stage, const struct ruleset *set,
                         const struct feed *feed, struct error *err)
{
    bool is_needed = stack_demand_exists(set);
    bool ok = true;
    if (is_needed && *stage == NULL) {
        *stage = mem_zalloc(sizeof **stage);
        ok = *stage != NULL ? start(*stage, feed, err) : error_no_memory(err);
    }
    if (!is_needed || !ok) {
        stack_stage_close(*stage);
        *stage = NULL;
    }
    return ok || error_wrap(err, "$stack cannot be read");
}

void stack_stage_close(struct stack_stage *stage)
{
    if (stage != NULL) {
        stack_delay_deinit(&stage->delay);
        stack_scout_close(&stage->scout);
        code_map_deinit(&stage->code);
        catalog_destroy(stage->catalog);
        buffer_deinit(&stage->text);
        buffer_deinit(&stage->extended);
        mem_free(stage);
    }
}

/* A line for each frame, from the innermost for as long as whole lines fit. */
static void write_text(struct stack_stage *stage, int64_t at_ns)
{
    static const char more[] = "\n...";
    struct buffer *text = &stage->text;
    struct code_process process = code_map_process(&stage->code, stage->stack.pid, at_ns);
    buffer_truncate(text, 0);
    for (size_t i = 0; i < stage->stack.count; i++) {
        size_t length = text->length;
        struct code_frame frame = code_map_frame(&stage->code, &process, stage->stack.frames[i]);
        buffer_append_text(text, i > 0 ? "\n" : "");
        code_frame_append(text, &frame);
        if (text->length + sizeof more - 1 > VALUE_LONG_TEXT_MAX_BYTES) {
            buffer_truncate(text, length);
            buffer_append_text(text, more);
            return;
        }
    }
}

static const struct event *attach(struct stack_stage *stage, const struct ruleset *set,
                                  const struct event *event)
{
    if (stage->stack.count == 0 || !stack_demand_covers(set, event)) {
        return event;
    }
    write_text(stage, event_time(event));
    struct buffer *chain = &stage->extended;
    buffer_truncate(chain, 0);
    event_append_extended(chain, EVENT_EXTENDED_STACK_TEXT, stage->text.data, stage->text.length);
    if (event->extended_size > 0) {
        buffer_append(chain, event->extended, event->extended_size);
    }
    if (stage->text.failed || chain->failed) {
        buffer_deinit(&stage->text);
        buffer_deinit(chain);
        stage->unwritten++;
        return event;
    }
    stage->event = *event;
    stage->event.extended = (const uint8_t *)chain->data;
    stage->event.extended_size = (uint32_t)chain->length;
    return &stage->event;
}

const struct event *stack_stage_pass(struct stack_stage *stage, const struct ruleset *set,
                                     const struct event *event)
{
    if (!stage->has_begun) {
        stage->has_begun = true;
        stack_scout_skip(&stage->scout, event_time(event));
    }
    stack_scout_find(&stage->scout, event, &stage->stack);
    return attach(stage, set, event);
}

enum source_step stack_stage_next(struct stack_stage *stage, const struct ruleset *set,
                                  struct source *source, const struct event **event,
                                  struct error *err)
{
    stage->delay.source = source;
    enum source_step step = stack_delay_next(&stage->delay, event, &stage->stack, err);
    if (step != SOURCE_STEP_EVENT) {
        return step;
    }
    int64_t now_ns = event_time(*event);
    if (now_ns >= stage->next_forget_ns) {
        stage->next_forget_ns = timestamp_add(now_ns, FORGET_INTERVAL_NS);
        code_map_forget(&stage->code, timestamp_subtract(now_ns, FORGET_INTERVAL_NS));
    }
    code_map_note(&stage->code, *event);
    *event = attach(stage, set, *event);
    return step;
}

void stack_stage_set_draining(struct stack_stage *stage, bool is_draining)
{
    stage->delay.is_draining = is_draining;
}

int64_t stack_stage_settled_time(const struct stack_stage *stage, int64_t source_ns)
{
    int64_t held_ns = stage == NULL ? INT64_MAX : stack_delay_oldest_time(&stage->delay);
    return held_ns < source_ns ? held_ns : source_ns;
}

void stack_stage_report(const struct stack_stage *stage, int64_t start_unix_ns,
                        struct snapshot *snapshot)
{
    static const struct self_metric faults =
        SELF_METRIC(METRIC_COUNTER, "stack.faults", "{fault}",
                    "Stacks that lack a half, and events that gave frames no name.", "reason");
    if (stage == NULL) {
        return;
    }
    const struct stack_join *join = stage->has_begun ? &stage->scout.join : &stage->delay.join;
    const struct {
        const char *reason;
        uint64_t count;
    } rows[] = {
        {"undefined_key", join->undefined},
        {"refused", join->refused + stage->unwritten + stage->scout.feed.has_failed},
        {"unnamed", stage->code.leases.refused + stage->code.reader.unreadable},
    };
    struct self_report report = {snapshot, start_unix_ns, NULL};
    self_report_begin(&report, &faults, COUNT_OF(rows));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        self_report_count(&report, &rows[i].reason, rows[i].count);
    }
}
