#include "report/report.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/json.h"
#include "base/mem.h"
#include "event/classes.h"
#include "pages/figures.h"
#include "report/activity.h"
#include "rules/engine.h"
#include "rules/program.h"
#include "runtime/rundown.h"
#include "runtime/self_metrics.h"
#include "stages/stack_stage.h"

enum { MIN_TOP = 500, MIN_SERIES_OF_METRIC = 5000, MIN_SERIES = 200000 };

/* As the first file's header tells it; zeros if it does not. */
struct recording_host {
    uint32_t build;
    uint32_t cpu_count;
    uint32_t cpu_mhz;
};

struct report {
    struct setup *setup;
    struct feed *feed;
    struct timeline timeline;
    struct engine *engine;
    struct stack_stage *stacks;
    struct recording_host host;
    struct activity activity;
};

static size_t at_least(size_t least, size_t number)
{
    return number > least ? number : least;
}

/* A pack's limits and few buckets spare a time-series database, which a page does not need. With
 * them the first processes to appear would hold the places, and quantiles would be guesses. */
static void refine(struct metric_def *def)
{
    struct metric_info *info = &def->options.info;
    if (info->type == METRIC_HISTOGRAM) {
        *info =
            (struct metric_info){info->name, info->unit, info->help, METRIC_EXP_HISTOGRAM, NULL, 0};
    }
    def->options.max_series = at_least(MIN_SERIES_OF_METRIC, def->options.max_series);
    for (size_t i = 0; i < def->options.label_count; i++) {
        def->labels[i].top = def->labels[i].top == 0 ? 0 : at_least(MIN_TOP, def->labels[i].top);
    }
}

static bool create_engine(struct report *report, struct error *err)
{
    for (struct metric_def *def = report->setup->rules->metrics; def != NULL; def = def->next) {
        refine(def);
    }
    struct engine_options options = {
        .series_limit = at_least(MIN_SERIES, (size_t)report->setup->config->series_limit),
        .keeps_idle_series = true,
        .ranks_all_spans = true,
        .host = "",
        .timeline = &report->timeline,
    };
    report->engine = engine_create(report->setup->rules, report->setup->catalog, &options, err);
    return report->engine != NULL;
}

static void note_host(struct recording_host *host, const struct event *event)
{
    if (event->opcode != 0 || !guid_equal(event->provider, &class_event_trace)) {
        return;
    }
    struct cursor fields = cursor_over(event->payload, event->payload_size);
    cursor_take(&fields, 8); /* The buffer size and versions. */
    host->build = cursor_u32le(&fields);
    host->cpu_count = cursor_u32le(&fields);
    cursor_take(&fields, 36);
    host->cpu_mhz = cursor_u32le(&fields);
}

static bool read_events(struct report *report, const char *first_path, struct error *err)
{
    struct feed *feed = report->feed;
    size_t count = 0;
    const struct event *event = feed_next(feed);
    rundown_prime(report->engine, first_path, event);
    for (; event != NULL; event = feed_next(feed)) {
        if (report->host.cpu_count == 0) {
            note_host(&report->host, event);
        }
        if (report->stacks != NULL) {
            event = stack_stage_pass(report->stacks, report->setup->rules, event);
        }
        engine_handle(report->engine, event);
        activity_add(&report->activity, event->provider, event_time(event));
        if (++count % FEED_EVENTS_PER_TURN == 0) {
            feed_show_progress(feed);
        }
    }
    if (!feed_check(feed, err)) {
        return false;
    }
    engine_finish(report->engine, report->activity.last_ns);
    feed_log_losses(feed);
    engine_log_losses(report->engine);
    return true;
}

static void write_packs(const struct ruleset *rules, struct buffer *out)
{
    buffer_append_char(out, '[');
    for (const struct pack *pack = rules->packs; pack != NULL; pack = pack->next) {
        buffer_append_text(out, pack == rules->packs ? "{\"name\":" : ",\n{\"name\":");
        json_append_string(out, pack->name);
        buffer_append_text(out, ",\"help\":");
        json_append_string(out, pack->help);
        buffer_append_text(out, ",\"metrics\":[");
        const char *separator = "";
        for (const struct metric_def *def = rules->metrics; def != NULL; def = def->next) {
            if (def->node->file == pack->root->file) {
                buffer_append_text(out, separator);
                json_append_string(out, def->options.info.name);
                separator = ",";
            }
        }
        buffer_append_text(out, "]}");
    }
    buffer_append_char(out, ']');
}

static bool write_figures(struct report *report, struct buffer *out, struct error *err)
{
    struct self_report self = {.snapshot = snapshot_create(report->activity.last_ns)};
    engine_collect(report->engine, report->activity.last_ns, self.snapshot);
    self_metrics_add_sessions(&self, report->feed->source, 0);
    engine_report(report->engine, 0, self.snapshot);
    stack_stage_report(report->stacks, 0, self.snapshot);
    struct snapshot *snapshot = snapshot_finish(self.snapshot);
    if (snapshot == NULL) {
        return error_no_memory(err);
    }
    buffer_printf(out, "\"host\":{\"build\":%" PRIu32 ",\"cpus\":%" PRIu32 ",\"mhz\":%" PRIu32 "}",
                  report->host.build, report->host.cpu_count, report->host.cpu_mhz);
    buffer_append_text(out, ",\n\"activity\":");
    activity_write_json(&report->activity, report->setup->catalog, out);
    buffer_append_text(out, ",\n\"packs\":");
    write_packs(report->setup->rules, out);
    buffer_append_text(out, ",\n\"metrics\":");
    figures_write_metrics(snapshot, "", out);
    buffer_append_text(out, ",\n\"spans\":");
    figures_write_spans(snapshot, out);
    snapshot_release(snapshot);
    return true;
}

bool report_measure(struct setup *setup, struct feed *feed, const char *first_path,
                    struct buffer *out, struct error *err)
{
    struct report *report = mem_zalloc(sizeof *report);
    if (report == NULL) {
        return error_no_memory(err);
    }
    report->setup = setup;
    report->feed = feed;
    bool ok = create_engine(report, err) &&
              stack_stage_prepare(&report->stacks, setup->rules, feed, err) &&
              read_events(report, first_path, err) && write_figures(report, out, err);
    stack_stage_close(report->stacks);
    engine_destroy(report->engine);
    mem_free(report);
    return ok;
}
