#include "exporters/file/exporter.h"

#include <string.h>

#include "base/log.h"
#include "base/mem.h"
#include "exporters/file/json_lines.h"

enum { WARNING_WINDOW_MS = 60000 };

struct file_target {
    struct rotation file;
    const char *host;
    char texts[];
};

struct file_exporter {
    uv_loop_t *loop;
    struct file_target *target;
    void (*on_change)(void *context);
    void *context;
    struct file_stats stats;
    struct buffer waiting;
    uint64_t next_warning_ms;
    bool is_writing;
    bool is_closed;

    /* The pool's thread has these during a write. */
    uv_work_t work;
    struct file_target *in_use;
    struct buffer lines;
    size_t written;
    struct error failure;
};

static void write_lines(uv_work_t *work)
{
    struct file_exporter *exporter = work->data;
    exporter->written = rotation_append(&exporter->in_use->file, exporter->lines.data,
                                        exporter->lines.length, &exporter->failure);
}

static void settle(struct file_exporter *exporter)
{
    struct file_stats *stats = &exporter->stats;
    for (size_t i = 0; i < exporter->lines.length; i++) {
        if (exporter->lines.data[i] == '\n') {
            stats->queued--;
            ++*(i < exporter->written ? &stats->delivered
                                      : &stats->dropped[FILE_DROP_WRITE_FAILED]);
        }
    }
    if (exporter->written < exporter->lines.length &&
        uv_now(exporter->loop) >= exporter->next_warning_ms) {
        exporter->next_warning_ms = uv_now(exporter->loop) + WARNING_WINDOW_MS;
        log_warning("write %s: %s (log records are dropped)", exporter->in_use->file.path,
                    exporter->failure.message);
    }
}

static void start_writing(struct file_exporter *exporter);

static void on_written(uv_work_t *work, int status)
{
    (void)status;
    struct file_exporter *exporter = work->data;
    settle(exporter);
    buffer_deinit(&exporter->lines);
    exporter->is_writing = false;
    if (exporter->in_use != exporter->target) {
        mem_free(exporter->in_use);
    }
    if (exporter->is_closed) {
        mem_free(exporter);
        return;
    }
    start_writing(exporter);
    if (exporter->on_change != NULL) {
        exporter->on_change(exporter->context);
    }
}

static void start_writing(struct file_exporter *exporter)
{
    if (exporter->is_writing || exporter->waiting.length == 0) {
        return;
    }
    exporter->lines = exporter->waiting;
    exporter->waiting = (struct buffer){0};
    exporter->in_use = exporter->target;
    exporter->is_writing = true;
    /* It fails only without a function. */
    (void)uv_queue_work(exporter->loop, &exporter->work, write_lines, on_written);
}

struct file_target *file_target_create(const struct file_exporter_options *options,
                                       struct error *err)
{
    if (!rotation_prepare(options->file.path, err)) {
        error_wrap(err, "exporters.file: %s", options->file.path);
        err->kind = ERROR_KIND_USAGE;
        return NULL;
    }
    size_t path_size = strlen(options->file.path) + 1;
    size_t host_size = strlen(options->host) + 1;
    struct file_target *target = mem_alloc(sizeof *target + path_size + host_size);
    if (target == NULL) {
        error_no_memory(err);
        return NULL;
    }
    target->file = options->file;
    target->file.path = memcpy(target->texts, options->file.path, path_size);
    target->host = memcpy(target->texts + path_size, options->host, host_size);
    return target;
}

struct file_exporter *
file_exporter_open(uv_loop_t *loop, const struct file_exporter_options *options, struct error *err)
{
    struct file_target *target = file_target_create(options, err);
    if (target == NULL) {
        return NULL;
    }
    struct file_exporter *exporter = mem_zalloc(sizeof *exporter);
    if (exporter == NULL) {
        mem_free(target);
        error_no_memory(err);
        return NULL;
    }
    exporter->loop = loop;
    exporter->target = target;
    exporter->on_change = options->on_change;
    exporter->context = options->context;
    exporter->work.data = exporter;
    return exporter;
}

void file_exporter_change(struct file_exporter *exporter, struct file_target *target)
{
    if (!exporter->is_writing || exporter->in_use != exporter->target) {
        mem_free(exporter->target);
    }
    exporter->target = target;
}

static void enqueue(struct file_exporter *exporter, const struct log_record *record)
{
    struct buffer *waiting = &exporter->waiting;
    size_t start = waiting->length;
    json_lines_append(waiting, record, exporter->target->host);
    if (!waiting->failed && waiting->length - start <= exporter->target->file.max_bytes) {
        exporter->stats.queued++;
        return;
    }
    exporter->stats.dropped[waiting->failed ? FILE_DROP_NO_MEMORY : FILE_DROP_TOO_LARGE]++;
    waiting->failed = false;
    buffer_truncate(waiting, start);
}

void file_exporter_send(struct file_exporter *exporter, const struct log_batch *batch)
{
    exporter->stats.accepted += batch->count;
    if (exporter->waiting.length >= FILE_EXPORTER_QUEUE_BYTES) {
        exporter->stats.dropped[FILE_DROP_QUEUE_FULL] += batch->count;
        return;
    }
    for (const struct log_record *record = batch->first; record != NULL; record = record->next) {
        enqueue(exporter, record);
    }
    start_writing(exporter);
}

struct file_stats file_exporter_stats(const struct file_exporter *exporter)
{
    return exporter->stats;
}

void file_exporter_close(struct file_exporter *exporter, struct file_stats *last)
{
    if (exporter == NULL) {
        return;
    }
    *last = exporter->stats;
    last->dropped[FILE_DROP_SHUTDOWN] = last->queued;
    last->queued = 0;
    buffer_deinit(&exporter->waiting);
    file_exporter_change(exporter, NULL);
    exporter->is_closed = true;
    if (!exporter->is_writing) {
        mem_free(exporter);
    }
}
