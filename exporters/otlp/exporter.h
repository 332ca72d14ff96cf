/* exporter.h: sends metrics, spans and logs over OTLP/HTTP. Each signal has its own order and retry
 * state, so a receiver that refuses one does not hold up the others. Once the loop runs, every call
 * and callback belongs to its thread. */
#ifndef EXPORTERS_OTLP_EXPORTER_H
#define EXPORTERS_OTLP_EXPORTER_H

#include <uv.h>

#include "aggregate/log_batch.h"
#include "aggregate/snapshot.h"
#include "aggregate/span_batch.h"
#include "exporters/otlp/options.h"
#include "exporters/otlp/stats.h"

struct otlp_exporter;
struct otlp_change;

/* Makes the checks of otlp_options_check and connects to nothing. After a failure, too, the loop
 * must run before it can be closed. */
struct otlp_exporter *otlp_exporter_open(uv_loop_t *loop, const struct otlp_options *options,
                                         struct error *err);

/* Other options, checked and ready, so that taking them up cannot fail. Another queue_dir or
 * temporality is refused. Either of the next two calls releases the change; discard accepts NULL.
 */
struct otlp_change *otlp_exporter_prepare(const struct otlp_exporter *exporter,
                                          const struct otlp_options *options, struct error *err);

/* `options` are those that were prepared. What is queued stays, and goes where they say. */
void otlp_exporter_change(struct otlp_exporter *exporter, const struct otlp_options *options,
                          struct otlp_change *change);
void otlp_change_discard(struct otlp_change *change);

/* Each encodes at once and keeps nothing of its argument. What cannot be queued is counted. */
void otlp_exporter_send_metrics(struct otlp_exporter *exporter, const struct snapshot *snapshot);
void otlp_exporter_send_spans(struct otlp_exporter *exporter, const struct span_batch *batch);
void otlp_exporter_send_logs(struct otlp_exporter *exporter, const struct log_batch *batch);

struct otlp_stats otlp_exporter_stats(const struct otlp_exporter *exporter,
                                      enum otlp_signal signal);

/* Aborts the requests under way and counts what was queued in memory as dropped. `last`, unless
 * NULL, receives the final figures of each signal. No callback follows, and the memory is released
 * as the loop drains. Accepts a NULL exporter, and then leaves `last` alone. */
void otlp_exporter_close(struct otlp_exporter *exporter, struct otlp_stats last[OTLP_SIGNAL_COUNT]);

#endif
