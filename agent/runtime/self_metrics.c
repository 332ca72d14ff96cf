#include "runtime/self_metrics.h"

#include <stddef.h>
#include <string.h>
#include <uv.h>

#include "base/mem.h"
#include "base/timestamp.h"
#include "base/version.h"

enum { LIVE = 1, RECORDED = 2 };

#define SESSION_FIGURE(member, sources, ...)                                                 \
    {                                                                                        \
        offsetof(struct session_stats, member), sources, SELF_METRIC(__VA_ARGS__, "session") \
    }

static const struct session_figure {
    size_t offset;
    unsigned sources;
    struct self_metric metric;
} session_figures[] = {
    SESSION_FIGURE(events, LIVE | RECORDED, METRIC_COUNTER, "events", "{event}",
                   "Events received from the session."),
    SESSION_FIGURE(buffers, LIVE | RECORDED, METRIC_GAUGE, "session.buffers", "{buffer}",
                   "Buffers that ETW has allocated for the session."),
    SESSION_FIGURE(free_buffers, LIVE, METRIC_GAUGE, "session.free_buffers", "{buffer}",
                   "Allocated buffers that are not in use."),
    SESSION_FIGURE(events_lost, LIVE | RECORDED, METRIC_COUNTER, "session.events_lost", "{event}",
                   "Events that ETW lost."),
    SESSION_FIGURE(buffers_written, LIVE | RECORDED, METRIC_COUNTER, "session.buffers_written",
                   "{buffer}", "Buffers that ETW has written."),
    SESSION_FIGURE(log_buffers_lost, LIVE | RECORDED, METRIC_COUNTER, "session.log_buffers_lost",
                   "{buffer}", "Buffers that ETW could not write to the log file."),
    SESSION_FIGURE(realtime_buffers_lost, LIVE, METRIC_COUNTER, "session.realtime_buffers_lost",
                   "{buffer}", "Buffers that ETW could not deliver in real time."),
    SESSION_FIGURE(restarts, LIVE, METRIC_COUNTER, "session.restarts", "{restart}",
                   "Times that the session came back after it had been down."),
    SESSION_FIGURE(late_events, LIVE, METRIC_COUNTER, "events.late", "{event}",
                   "Events that were handled after a newer one."),
    SESSION_FIGURE(dropped_ring_full, LIVE, METRIC_COUNTER, "events.dropped", "{event}",
                   "Wanted events that found no room in the agent's own queue."),
    SESSION_FIGURE(dropped_oversize, LIVE, METRIC_COUNTER, "events.oversized", "{event}",
                   "Wanted events that were dropped for being larger than ETW allows."),
    SESSION_FIGURE(schemas_missed, LIVE, METRIC_COUNTER, "schemas.missed", "{event}",
                   "Events that were handled before Windows had told their schema."),
    SESSION_FIGURE(damaged_parts, RECORDED, METRIC_COUNTER, "session.damaged_parts", "{part}",
                   "Places in a trace file that could not be read."),
    SESSION_FIGURE(skipped_bytes, RECORDED, METRIC_COUNTER, "session.skipped", "By",
                   "Bytes of a trace file that could not be read."),
};

static void add_session_figure(struct self_report *report, const struct source *source,
                               const struct session_figure *figure)
{
    self_report_begin(report, &figure->metric, source->session_count);
    for (size_t i = 0; i < source->session_count; i++) {
        struct session_stats stats;
        uint64_t count = 0;
        source->read_stats(source, i, &stats);
        memcpy(&count, (const char *)&stats + figure->offset, sizeof count);
        if ((figure->sources & (stats.is_live ? LIVE : RECORDED)) != 0) {
            self_report_count(report, &stats.name, count);
        }
    }
}

void self_metrics_add_sessions(struct self_report *report, const struct source *source,
                               int64_t lag_ns)
{
    static const struct self_metric states[] = {
        SELF_METRIC(METRIC_GAUGE, "session.up", "", "Whether the session can be read: 1 or 0.",
                    "session"),
        SELF_METRIC(METRIC_GAUGE, "session.lag", "s", "How far the agent is behind the events.",
                    "session"),
    };
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        self_report_begin(report, &states[i], source->session_count);
        for (size_t session = 0; session < source->session_count; session++) {
            struct session_stats stats;
            source->read_stats(source, session, &stats);
            const struct value figures[] = {
                value_uint(stats.up),
                value_float(value_to_double(value_dur(stats.is_live ? stats.lag_ns : lag_ns)))};
            self_report_add(report, &stats.name, figures[i]);
        }
    }
    for (size_t i = 0; i < COUNT_OF(session_figures); i++) {
        add_session_figure(report, source, &session_figures[i]);
    }
}

static void add_server(struct self_report *report, const struct http_stats *stats)
{
    static const struct self_metric requests = SELF_METRIC(
        METRIC_COUNTER, "http.requests", "{request}", "Requests to the agent's HTTP server.", NULL);
    static const struct self_metric dropped =
        SELF_METRIC(METRIC_COUNTER, "http.connections_dropped", "{connection}",
                    "Connections that the agent's HTTP server ended early.", "reason");
    self_report_single(report, &requests, stats->requests);
    self_report_begin(report, &dropped, HTTP_DROP_COUNT);
    for (unsigned reason = 0; reason < HTTP_DROP_COUNT; reason++) {
        self_report_count(report, (const char *[]){http_drop_name(reason)}, stats->dropped[reason]);
    }
}

static void add_otlp_drops(struct self_report *report, const struct otlp_stats *stats)
{
    static const struct self_metric dropped = SELF_METRIC(
        METRIC_COUNTER, "otlp.dropped", "{item}",
        "Items that the exporter gave up. Superseded ones are no loss.", "signal", "reason");
    self_report_begin(report, &dropped, (size_t)OTLP_SIGNAL_COUNT * (OTLP_DROP_COUNT + 1));
    for (unsigned signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        for (unsigned reason = 0; reason < OTLP_DROP_COUNT; reason++) {
            const char *labels[] = {otlp_signal_name(signal), otlp_drop_name(reason)};
            self_report_count(report, labels, stats[signal].dropped[reason]);
        }
    }
    const char *labels[] = {otlp_signal_name(OTLP_SIGNAL_METRICS), "superseded"};
    self_report_count(report, labels, stats[OTLP_SIGNAL_METRICS].superseded);
}

static void add_otlp(struct self_report *report, const struct otlp_stats *stats)
{
    static const struct self_metric metrics[] = {
        SELF_METRIC(METRIC_COUNTER, "otlp.accepted", "{item}",
                    "Data points, spans and log records given to the exporter.", "signal"),
        SELF_METRIC(METRIC_COUNTER, "otlp.delivered", "{item}", "Items that the receiver took.",
                    "signal"),
        SELF_METRIC(METRIC_COUNTER, "otlp.rejected", "{item}",
                    "Items that the receiver refused for good.", "signal"),
        SELF_METRIC(METRIC_GAUGE, "otlp.queued", "{item}", "Items that wait or are being sent.",
                    "signal"),
        SELF_METRIC(METRIC_COUNTER, "otlp.retries", "{request}", "Requests sent again.", "signal"),
        SELF_METRIC(METRIC_GAUGE, "otlp.disk.usage", "By", "What the queue holds in queue_dir.",
                    "signal"),
        SELF_METRIC(METRIC_COUNTER, "otlp.disk.errors", "{error}", "Failures to use queue_dir.",
                    "signal"),
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        self_report_begin(report, &metrics[i], OTLP_SIGNAL_COUNT);
        for (unsigned signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
            const struct otlp_stats *of = &stats[signal];
            const uint64_t figures[] = {of->accepted, of->delivered,  of->rejected,   of->queued,
                                        of->retries,  of->disk_bytes, of->disk_errors};
            self_report_count(report, (const char *[]){otlp_signal_name(signal)}, figures[i]);
        }
    }
    add_otlp_drops(report, stats);
}

static void add_file(struct self_report *report, const struct file_stats *stats)
{
    static const char *const reasons[FILE_DROP_COUNT] = {
        [FILE_DROP_QUEUE_FULL] = "queue_full", [FILE_DROP_TOO_LARGE] = "too_large",
        [FILE_DROP_NO_MEMORY] = "no_memory",   [FILE_DROP_WRITE_FAILED] = "write_failed",
        [FILE_DROP_SHUTDOWN] = "shutdown",
    };
    static const struct self_metric accepted =
        SELF_METRIC(METRIC_COUNTER, "file.accepted", "{log_record}",
                    "Log records given to the file exporter.", NULL);
    static const struct self_metric delivered = SELF_METRIC(
        METRIC_COUNTER, "file.delivered", "{log_record}", "Log records written to the file.", NULL);
    static const struct self_metric queued =
        SELF_METRIC(METRIC_GAUGE, "file.queued", "{log_record}",
                    "Log records that wait or are being written.", NULL);
    static const struct self_metric dropped =
        SELF_METRIC(METRIC_COUNTER, "file.dropped", "{log_record}",
                    "Log records that the file exporter gave up.", "reason");
    self_report_single(report, &accepted, stats->accepted);
    self_report_single(report, &delivered, stats->delivered);
    self_report_single(report, &queued, stats->queued);
    self_report_begin(report, &dropped, FILE_DROP_COUNT);
    for (size_t reason = 0; reason < FILE_DROP_COUNT; reason++) {
        self_report_count(report, &reasons[reason], stats->dropped[reason]);
    }
}

void self_metrics_add_exports(struct self_report *report, const struct exports_stats *stats)
{
    if (stats->has_server) {
        add_server(report, &stats->http);
    }
    if (stats->has_otlp) {
        add_otlp(report, stats->otlp);
    }
    if (stats->has_file) {
        add_file(report, &stats->file);
    }
}

static int64_t ns_of(uv_timeval_t time)
{
    return (int64_t)time.tv_sec * NS_PER_SECOND + (int64_t)time.tv_usec * 1000;
}

int64_t self_metrics_cpu_ns(void)
{
    uv_rusage_t usage;
    return uv_getrusage(&usage) == 0 ? ns_of(usage.ru_utime) + ns_of(usage.ru_stime) : 0;
}

void self_metrics_add_process(struct self_report *report)
{
    static const struct self_metric build = SELF_METRIC(
        METRIC_GAUGE, "build.info", "", "The agent's version, as a label. Always 1.", "version");
    static const struct self_metric cpu =
        SELF_METRIC(METRIC_COUNTER, "cpu", "s", "CPU time that the agent has used.", NULL);
    static const struct self_metric resident = SELF_METRIC(
        METRIC_GAUGE, "memory.resident", "By", "The agent's resident memory (working set).", NULL);
    static const struct self_metric heap = SELF_METRIC(
        METRIC_GAUGE, "memory.heap", "By", "What the agent has allocated, buffers included.", NULL);
    static const struct self_metric refusals =
        SELF_METRIC(METRIC_COUNTER, "memory.refusals", "{allocation}",
                    "Allocations that failed, as at limits.memory.", NULL);
    self_report_begin(report, &build, 1);
    self_report_count(report, (const char *[]){ETWMETER_VERSION}, 1);
    self_report_begin(report, &cpu, 1);
    self_report_add(report, NULL, value_float((double)self_metrics_cpu_ns() / NS_PER_SECOND));
    size_t resident_bytes = 0;
    if (uv_resident_set_memory(&resident_bytes) == 0) {
        self_report_single(report, &resident, resident_bytes);
    }
    self_report_single(report, &heap, mem_used());
    self_report_single(report, &refusals, mem_refusal_count());
}
