#include "runtime/exports.h"

#include <signal.h>

#include "base/mem.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "runtime/exports_state.h"

/* However often scrapers ask, the engine makes no more than a few snapshots a second. */
#define SNAPSHOT_FRESH_NS (250 * NS_PER_MS)
#define SNAPSHOT_WAIT_NS NS_PER_SECOND

/* On Windows, Ctrl-Break and the closing of the console are the other ways to ask. */
#ifdef SIGBREAK
static const int stop_signals[] = {SIGINT, SIGBREAK, SIGHUP};
#else
static const int stop_signals[] = {SIGINT, SIGTERM};
#endif

_Static_assert(COUNT_OF(stop_signals) <= EXPORTS_MAX_SIGNALS, "each has a handle");

static void tell_engine(struct exports *exports)
{
    exports->has_news = true;
    uv_cond_broadcast(&exports->changed);
    if (exports->wake_engine != NULL) {
        exports->wake_engine(exports->wake_context);
    }
}

static void copy_stats(struct exports *exports)
{
    struct exports_stats *stats = &exports->status.stats;
    for (unsigned signal = 0; exports->otlp != NULL && signal < OTLP_SIGNAL_COUNT; signal++) {
        stats->otlp[signal] = otlp_exporter_stats(exports->otlp, signal);
    }
    if (exports->file != NULL) {
        stats->file = file_exporter_stats(exports->file);
    }
    tell_engine(exports);
}

void exports_on_change(void *context)
{
    struct exports *exports = context;
    uv_mutex_lock(&exports->lock);
    copy_stats(exports);
    uv_mutex_unlock(&exports->lock);
}

/* The engine answers between two turns of events. Should it not, the last snapshot will do. */
struct snapshot *exports_acquire_snapshot(void *context)
{
    struct exports *exports = context;
    uv_mutex_lock(&exports->lock);
    if (exports->published == NULL || uv_hrtime() - exports->published_at_ns > SNAPSHOT_FRESH_NS) {
        exports->status.wants_snapshot = true;
        exports->status.stats.http = exports_http_stats(exports);
        tell_engine(exports);
    }
    int result = 0;
    while (result == 0 && exports->status.wants_snapshot && !exports->sending.is_closing) {
        result = uv_cond_timedwait(&exports->changed, &exports->lock, SNAPSHOT_WAIT_NS);
    }
    struct snapshot *snapshot = snapshot_retain(exports->published);
    uv_mutex_unlock(&exports->lock);
    return snapshot;
}

bool exports_is_ready(void *context)
{
    struct exports *exports = context;
    uv_mutex_lock(&exports->lock);
    bool ready = exports->is_ready;
    uv_mutex_unlock(&exports->lock);
    return ready;
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    struct exports *exports = handle->loop->data;
    uv_mutex_lock(&exports->lock);
    exports->status.stop_requests++;
    tell_engine(exports);
    uv_mutex_unlock(&exports->lock);
}

static void close_handle(uv_handle_t *handle)
{
    if (handle->loop != NULL && uv_is_closing(handle) == 0) {
        uv_close(handle, NULL);
    }
}

static void close_senders(struct exports *exports)
{
    uv_mutex_lock(&exports->lock);
    copy_stats(exports);
    otlp_exporter_close(exports->otlp, exports->status.stats.otlp);
    file_exporter_close(exports->file, &exports->status.stats.file);
    uv_mutex_unlock(&exports->lock);
    close_handle((uv_handle_t *)&exports->sending.wake);
}

static void close_server(struct exports *exports)
{
    uv_mutex_lock(&exports->lock);
    exports->status.stats.http = exports_http_stats(exports);
    uv_mutex_unlock(&exports->lock);
    prometheus_server_close(exports->server);
    close_handle((uv_handle_t *)&exports->serving.wake);
    for (size_t i = 0; i < COUNT_OF(exports->signals); i++) {
        close_handle((uv_handle_t *)&exports->signals[i]);
    }
}

/* The engine's thread leaves all this alone during a handover, so encoding needs no lock. */
static void take_over(struct exports *exports)
{
    if (exports->spans_to_send.count > 0) {
        otlp_exporter_send_spans(exports->otlp, &exports->spans_to_send);
    }
    if (exports->logs_to_send.count > 0 && exports->status.stats.has_otlp) {
        otlp_exporter_send_logs(exports->otlp, &exports->logs_to_send);
    }
    if (exports->status.stats.has_file) {
        file_exporter_send(exports->file, &exports->logs_to_send);
    }
    span_batch_deinit(&exports->spans_to_send);
    log_batch_deinit(&exports->logs_to_send);
    if (exports->metrics_to_send != NULL) {
        otlp_exporter_send_metrics(exports->otlp, exports->metrics_to_send);
        snapshot_release(exports->metrics_to_send);
    }
    struct exports_change *change = exports->change;
    if (change != NULL) {
        exports->change = NULL;
        change->is_done = exports_apply(exports, change->before, change->after, &change->failure);
    }
}

static void on_sending_wake(uv_async_t *handle)
{
    struct exports *exports = handle->loop->data;
    uv_mutex_lock(&exports->lock);
    bool has_work = exports->status.is_handing_over;
    bool is_closing = exports->sending.is_closing;
    uv_mutex_unlock(&exports->lock);
    if (has_work) {
        take_over(exports);
        uv_mutex_lock(&exports->lock);
        exports->status.is_handing_over = false;
        copy_stats(exports);
        uv_mutex_unlock(&exports->lock);
    }
    if (is_closing) {
        close_senders(exports);
    }
}

static void on_serving_wake(uv_async_t *handle)
{
    struct exports *exports = handle->loop->data;
    uv_mutex_lock(&exports->lock);
    struct exports_change *change = exports->server_change;
    bool is_closing = exports->serving.is_closing;
    uv_mutex_unlock(&exports->lock);
    if (change != NULL) {
        exports_apply_to_server(exports, change);
        uv_mutex_lock(&exports->lock);
        exports->server_change = NULL;
        uv_cond_broadcast(&exports->changed);
        uv_mutex_unlock(&exports->lock);
    }
    if (is_closing) {
        close_server(exports);
    }
}

void exports_ask_server(struct exports *exports, struct exports_change *change)
{
    if (!exports->serving.is_running) {
        exports_apply_to_server(exports, change);
        return;
    }
    uv_mutex_lock(&exports->lock);
    exports->server_change = change;
    uv_async_send(&exports->serving.wake);
    while (exports->server_change != NULL) {
        uv_cond_wait(&exports->changed, &exports->lock);
    }
    uv_mutex_unlock(&exports->lock);
}

static void run_loop(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
}

static bool check(int result, struct error *err)
{
    return result == 0 ||
           error_set(err, ERROR_KIND_IO, "start the exporters: %s", uv_strerror(result));
}

static bool watch_signals(struct exports *exports, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(stop_signals); i++) {
        ok = check(uv_signal_init(&exports->serving.loop, &exports->signals[i]), err) &&
             check(uv_signal_start(&exports->signals[i], on_signal, stop_signals[i]), err);
    }
    return ok;
}

static bool init_primitives(struct exports *exports, struct error *err)
{
    if (!check(uv_mutex_init(&exports->lock), err)) {
        return false;
    }
    if (check(uv_cond_init(&exports->changed), err)) {
        if (check(uv_loop_init(&exports->sending.loop), err)) {
            if (check(uv_loop_init(&exports->serving.loop), err)) {
                exports->sending.loop.data = exports;
                exports->serving.loop.data = exports;
                return true;
            }
            uv_loop_close(&exports->sending.loop);
        }
        uv_cond_destroy(&exports->changed);
    }
    uv_mutex_destroy(&exports->lock);
    return false;
}

static bool start_thread(struct exports_thread *own, struct error *err)
{
    own->is_running = thread_start(&own->thread, run_loop, &own->loop, "the exporters", err);
    return own->is_running;
}

static void end_thread(struct exports *exports, struct exports_thread *own,
                       void (*close_handles)(struct exports *))
{
    if (own->is_running) {
        uv_mutex_lock(&exports->lock);
        own->is_closing = true;
        uv_cond_broadcast(&exports->changed);
        uv_async_send(&own->wake); /* Under the lock, so that the handle is still open. */
        uv_mutex_unlock(&exports->lock);
        uv_thread_join(&own->thread);
    } else {
        close_handles(exports);
        run_loop(&own->loop);
    }
    uv_loop_close(&own->loop);
}

static void release(struct exports *exports, struct exports_stats *last)
{
    end_thread(exports, &exports->sending, close_senders);
    end_thread(exports, &exports->serving, close_server);
    *last = exports->status.stats;
    uv_cond_destroy(&exports->changed);
    uv_mutex_destroy(&exports->lock);
    snapshot_release(exports->published);
    mem_free(exports);
}

struct exports *exports_open(const struct exports_options *options, struct error *err)
{
    struct exports *exports = mem_zalloc(sizeof *exports);
    if (exports == NULL) {
        error_no_memory(err);
        return NULL;
    }
    if (!init_primitives(exports, err)) {
        mem_free(exports);
        return NULL;
    }
    struct exports_thread *sending = &exports->sending;
    struct exports_thread *serving = &exports->serving;
    if (check(uv_async_init(&sending->loop, &sending->wake, on_sending_wake), err) &&
        check(uv_async_init(&serving->loop, &serving->wake, on_serving_wake), err) &&
        watch_signals(exports, err) &&
        exports_apply(exports, &(struct exports_options){0}, options, err)) {
        exports_on_change(exports); /* What queue_dir holds counts from the start. */
        if (start_thread(serving, err) && start_thread(sending, err)) {
            return exports;
        }
    }
    release(exports, &(struct exports_stats){0});
    return NULL;
}

void exports_close(struct exports *exports, struct exports_stats *last)
{
    if (exports != NULL) {
        release(exports, last);
    }
}

const char *exports_origin(const struct exports *exports)
{
    return exports->origin;
}

struct exports_status exports_read_status(struct exports *exports)
{
    uv_mutex_lock(&exports->lock);
    struct exports_status status = exports->status;
    exports->has_news = false;
    uv_mutex_unlock(&exports->lock);
    return status;
}

void exports_set_waker(struct exports *exports, void (*wake)(void *context), void *context)
{
    uv_mutex_lock(&exports->lock);
    exports->wake_engine = wake;
    exports->wake_context = context;
    uv_mutex_unlock(&exports->lock);
}

void exports_wait(struct exports *exports, int64_t timeout_ns)
{
    uv_mutex_lock(&exports->lock);
    if (!exports->has_news && timeout_ns > 0) {
        (void)uv_cond_timedwait(&exports->changed, &exports->lock, (uint64_t)timeout_ns);
    }
    uv_mutex_unlock(&exports->lock);
}

void exports_publish(struct exports *exports, struct snapshot *snapshot)
{
    uv_mutex_lock(&exports->lock);
    struct snapshot *old = exports->published;
    exports->published = snapshot;
    exports->published_at_ns = uv_hrtime();
    exports->status.wants_snapshot = false;
    uv_cond_broadcast(&exports->changed);
    uv_mutex_unlock(&exports->lock);
    snapshot_release(old);
}

void exports_set_ready(struct exports *exports, bool ready)
{
    uv_mutex_lock(&exports->lock);
    exports->is_ready = ready;
    uv_mutex_unlock(&exports->lock);
}

void exports_send(struct exports *exports, struct snapshot *metrics, struct span_batch *spans,
                  struct log_batch *logs)
{
    exports->metrics_to_send = metrics;
    exports->spans_to_send = *spans;
    exports->logs_to_send = *logs;
    *spans = (struct span_batch){0};
    *logs = (struct log_batch){0};
    uv_mutex_lock(&exports->lock);
    exports->status.is_handing_over = true;
    uv_mutex_unlock(&exports->lock);
    uv_async_send(&exports->sending.wake);
}

void exports_change(struct exports *exports, struct exports_change *change)
{
    exports->change = change;
    exports_send(exports, NULL, &(struct span_batch){0}, &(struct log_batch){0});
}
