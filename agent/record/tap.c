#include "record/tap.h"

#include "base/mem.h"
#include "base/timestamp.h"
#include "etw/api.h"
#include "etw/live_source.h"
#include "record/interrupt.h"

/* The flush timer, and a margin. */
#define REORDER_NS (1500 * NS_PER_MS)

enum { STEPS_PER_CHECK = 256 };

struct tap {
    struct source source;
    struct source *live;
    struct selection selection;
    struct session_options sessions[2];
    struct interrupt interrupt;
    int64_t end_ns;
    unsigned steps;
};

static enum source_step next(struct source *source, const struct event **event, struct error *err)
{
    struct tap *tap = (struct tap *)source;
    enum source_step step = tap->live->next(tap->live, event, err);
    if (step == SOURCE_STEP_IDLE) {
        live_source_wait(tap->live);
    }
    if ((step == SOURCE_STEP_IDLE || ++tap->steps % STEPS_PER_CHECK == 0) &&
        (interrupt_has_come(&tap->interrupt) || (int64_t)uv_hrtime() >= tap->end_ns)) {
        live_source_stop(tap->live);
    }
    return step;
}

static void read_stats(const struct source *source, size_t session, struct session_stats *stats)
{
    const struct source *live = ((const struct tap *)source)->live;
    live->read_stats(live, session, stats);
}

static double progress(const struct source *source)
{
    const struct source *live = ((const struct tap *)source)->live;
    return live->progress(live);
}

static void close_tap(struct source *source)
{
    struct tap *tap = (struct tap *)source;
    if (tap->live != NULL) {
        tap->live->close(tap->live);
    }
    interrupt_close(&tap->interrupt);
    selection_deinit(&tap->selection);
    mem_free(tap);
}

static bool start(struct tap *tap, struct catalog *catalog, struct error *err)
{
    size_t count = 0;
    if (tap->selection.user.provider_count > 0) {
        tap->sessions[count++] = (struct session_options){.name = "etwmeter-dump",
                                                          .role = SESSION_ROLE_DUMP,
                                                          .subscription = &tap->selection.user};
    }
    if (tap->selection.kernel.kernel_flags != 0) {
        tap->sessions[count++] = (struct session_options){.name = "etwmeter-dump-kernel",
                                                          .is_system_logger = true,
                                                          .role = SESSION_ROLE_DUMP,
                                                          .subscription = &tap->selection.kernel};
    }
    if (count == 0) {
        return error_set(err, ERROR_KIND_USAGE, "live events need --provider or --kernel");
    }
    tap->source = (struct source){.next = next,
                                  .read_stats = read_stats,
                                  .progress = progress,
                                  .close = close_tap,
                                  .session_count = count};
    tap->live =
        live_source_open(&(struct live_options){tap->sessions, count, REORDER_NS}, catalog, err);
    return tap->live != NULL;
}

struct source *tap_open(const struct selection_request *request, int64_t duration_ns,
                        struct catalog *catalog, struct error *err)
{
    if (!etw_is_available()) {
        error_set(err, ERROR_KIND_USAGE, "a live dump needs Windows; here, name a trace file");
        return NULL;
    }
    struct tap *tap = mem_zalloc(sizeof *tap);
    if (tap == NULL) {
        error_no_memory(err);
        return NULL;
    }
    if (!selection_init(&tap->selection, request, catalog, err) ||
        !interrupt_open(&tap->interrupt, err) || !start(tap, catalog, err)) {
        close_tap(&tap->source);
        return NULL;
    }
    tap->end_ns = duration_ns > 0 ? timestamp_add((int64_t)uv_hrtime(), duration_ns) : INT64_MAX;
    return &tap->source;
}
