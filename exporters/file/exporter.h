/* exporter.h: writes log records to a rotating file of JSON lines. Every call and callback belongs
 * to the loop's thread, and the writing to libuv's pool, so a slow disk holds up nothing else. */
#ifndef EXPORTERS_FILE_EXPORTER_H
#define EXPORTERS_FILE_EXPORTER_H

#include <uv.h>

#include "aggregate/log_batch.h"
#include "exporters/file/rotation.h"
#include "exporters/file/stats.h"

/* A batch that finds this much waiting is dropped. */
enum { FILE_EXPORTER_QUEUE_BYTES = 2 * 1024 * 1024 };

/* The texts are borrowed for the call only. */
struct file_exporter_options {
    struct rotation file;
    const char *host;
    void (*on_change)(void *context); /* After each write; may be NULL. */
    void *context;
};

struct file_exporter;
struct file_target;

/* A file that cannot be written gives an error of kind USAGE. */
struct file_exporter *
file_exporter_open(uv_loop_t *loop, const struct file_exporter_options *options, struct error *err);

/* The file and host of other options, checked as on opening. Release it with mem_free, or give it
 * to an exporter, which writes there whatever it has not begun to write. */
struct file_target *file_target_create(const struct file_exporter_options *options,
                                       struct error *err);
void file_exporter_change(struct file_exporter *exporter, struct file_target *target);

/* Keeps nothing of the batch. What cannot be queued is counted. */
void file_exporter_send(struct file_exporter *exporter, const struct log_batch *batch);

struct file_stats file_exporter_stats(const struct file_exporter *exporter);

/* Counts what was queued as dropped in `last`. No callback follows, and the memory is released as
 * the loop drains. Accepts a NULL exporter, and then leaves `last` alone. */
void file_exporter_close(struct file_exporter *exporter, struct file_stats *last);

#endif
