#include "cli/explain_plan.h"

#include "aggregate/prometheus_name.h"
#include "cli/explain_memory.h"
#include "cli/explain_series.h"
#include "etw/kernel.h"
#include "etw/reorder.h"
#include "flight/flight.h"
#include "rules/engine.h"
#include "runtime/self_metrics.h"
#include "setup/reloader.h"
#include "setup/setup_session.h"

const char *const explain_extended_names[4] = {"sid", "session", "process_key", "container"};

const char *explain_plan_type_name(enum metric_type type)
{
    static const char *const names[] = {"counter", "updown", "gauge", "histogram", "histogram"};
    return names[type];
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* It runs only briefly, but beside the session that it serves. */
static void plan_config_logger(struct explain_plan *plan)
{
    struct session_sizes sizes = session_options_sizes(&(struct session_options){0}, plan->cpus);
    plan->queue_bytes += SESSION_BRIEF_RING_BYTES + sizeof(struct ring_entry);
    plan->buffer_bytes += (uint64_t)sizes.buffer_kib * 1024 * sizes.max_buffers;
}

static void plan_session(struct explain_plan *plan, const struct covered_session *covered)
{
    const struct config_session *config = &plan->setup->config->sessions[covered->request];
    struct session_options options = setup_session_options(plan->setup->config, covered);
    struct explain_session *session = &plan->sessions[plan->session_count++];
    *session = (struct explain_session){
        .config = config,
        .subscription = &covered->subscription,
        .kind = covered->request == SESSION_KERNEL ? "kernel" : "user",
        .sizes = session_options_sizes(&options, plan->cpus),
    };
    struct session_sizes *sizes = &session->sizes;
    plan->queue_bytes += sizes->ring_bytes + sizeof(struct ring_entry);
    if (config->is_attached) {
        session->kind = "attached";
        return;
    }
    /* Windows raises what is too low. */
    sizes->min_buffers =
        (uint32_t)larger(sizes->min_buffers, (uint64_t)SESSION_BUFFERS_PER_CPU * plan->cpus);
    sizes->max_buffers = (uint32_t)larger(sizes->max_buffers, sizes->min_buffers);
    plan->buffer_bytes += (uint64_t)sizes->buffer_kib * 1024 * sizes->max_buffers;
    if (kernel_find_config(&covered->subscription) != NULL) {
        plan_config_logger(plan);
    }
}

static void need(struct explain_plan *plan, bool is_needed, struct explain_right right)
{
    for (size_t i = 0; i < plan->right_count; i++) {
        is_needed &= strcmp(plan->rights[i].name, right.name) != 0;
    }
    if (is_needed) {
        plan->rights[plan->right_count++] = right;
    }
}

static void plan_rights(struct explain_plan *plan, const struct explain_session *session)
{
    const struct session_subscription *subscription = session->subscription;
    bool is_attached = session->config->is_attached;
    bool enables = false;
    for (size_t i = 0; i < subscription->provider_count; i++) {
        enables |=
            subscription->providers[i].is_enabled && !subscription->providers[i].is_kernel_class;
    }
    bool profiles = (subscription->kernel_flags & KERNEL_FLAG_PROFILE) != 0 ||
                    subscription->kernel_stack_count > 0;
    need(plan, !is_attached,
         (struct explain_right){"TRACELOG_CREATE_REALTIME", "to start a session", false});
    need(plan, is_attached,
         (struct explain_right){"WMIGUID_QUERY", "to find an attached session", false});
    need(plan, is_attached,
         (struct explain_right){"TRACELOG_ACCESS_REALTIME", "to read an attached session", false});
    need(plan, enables,
         (struct explain_right){"TRACELOG_GUID_ENABLE", "to enable providers", false});
    need(plan, strcmp(session->kind, "kernel") == 0 || subscription->kernel_flags != 0,
         (struct explain_right){"TRACELOG_ACCESS_KERNEL_LOGGER", "to get kernel events", true});
    need(plan, profiles,
         (struct explain_right){"SeSystemProfilePrivilege", "for CPU samples or kernel stacks",
                                true});
}

static void plan_ring(struct explain_plan *plan, size_t ring)
{
    const struct session_options *options = &plan->setup->flight->rings[ring];
    if (options->subscription == NULL) {
        return;
    }
    uint32_t buffers =
        (uint32_t)larger(options->min_buffers, (uint64_t)SESSION_BUFFERS_PER_CPU * plan->cpus);
    plan->rings[ring].name = options->name;
    plan->sessions[plan->session_count++] = (struct explain_session){
        .config = &plan->rings[ring],
        .subscription = options->subscription,
        .kind = "ring",
        .sizes = {FLIGHT_BUFFER_BYTES / 1024, buffers, buffers, 0, 0},
    };
    plan->buffer_bytes += (uint64_t)buffers * FLIGHT_BUFFER_BYTES;
}

bool explain_plan_feeds(const struct explain_plan *plan, const struct pack *pack,
                        const struct metric_def *metric)
{
    const struct rule *rule = plan->setup->rules->rules;
    while (rule != NULL && (rule->metric != metric || rule->pack != pack)) {
        rule = rule->next;
    }
    return rule != NULL;
}

static uint64_t memory_of_state(const struct setup *setup, const struct pack *pack)
{
    uint64_t bytes = 0;
    for (const struct table_def *def = setup->rules->tables; def != NULL; def = def->next) {
        bytes += pack == NULL || def->pack == pack ? explain_memory_of_table(setup->rules, def) : 0;
    }
    for (const struct span_def *def = setup->rules->spans; def != NULL; def = def->next) {
        bytes += pack == NULL || def->pack == pack ? explain_memory_of_span(setup->rules, def) : 0;
    }
    for (const struct rule *rule = setup->rules->rules; rule != NULL; rule = rule->next) {
        bytes +=
            pack == NULL || rule->pack == pack ? explain_memory_of_once(rule, setup->catalog) : 0;
    }
    return bytes;
}

/* Overflow series are outside limits.series. */
struct explain_cost explain_plan_cost(const struct explain_plan *plan, const struct pack *pack)
{
    struct explain_cost sum = {.memory_bytes = memory_of_state(plan->setup, pack)};
    uint64_t ceiling = plan->setup->config->series_limit;
    for (const struct metric_def *def = plan->setup->rules->metrics; def != NULL; def = def->next) {
        const struct explain_cost *cost = &plan->metrics[def->index];
        if (cost->series > 0 && (pack == NULL || explain_plan_feeds(plan, pack, def))) {
            sum.series += cost->series;
            sum.steady_series += cost->steady_series;
            sum.memory_bytes += cost->memory_bytes;
            ceiling += prometheus_series_count(&def->options.info);
        }
    }
    sum.series = sum.series < ceiling ? sum.series : ceiling;
    sum.steady_series = sum.steady_series < ceiling ? sum.steady_series : ceiling;
    return sum;
}

static struct explain_cost cost_of_metric(const struct setup *setup, const struct metric_def *def)
{
    struct label_sets sets = explain_series_count(setup->rules, def);
    if (sets.most == 0) {
        return (struct explain_cost){0};
    }
    uint64_t each = prometheus_series_count(&def->options.info);
    uint64_t room = setup->config->series_limit / each;
    room = room < def->options.max_series ? room : def->options.max_series;
    uint64_t most = sets.most < room ? sets.most : room;
    return (struct explain_cost){
        .series = (most + 1) * each,
        .steady_series = (sets.steady < room ? sets.steady : room + 1) * each,
        .memory_bytes = explain_memory_of_metric(def, most + 1),
    };
}

static void note_self_metric(void *context, const struct self_metric *metric, size_t max_points)
{
    struct explain_plan *plan = context;
    plan->own_series += max_points * prometheus_series_count(&metric->info);
}

static void read_no_stats(const struct source *source, size_t session, struct session_stats *stats)
{
    (void)source;
    (void)session;
    *stats = (struct session_stats){.name = ""};
}

/* Asks those who report them, with every exporter on. */
static bool count_own_series(struct explain_plan *plan, struct error *err)
{
    static const struct timeline timeline;
    const struct source source = {.read_stats = read_no_stats,
                                  .session_count = plan->setup->coverage.session_count};
    struct engine *engine =
        engine_create(plan->setup->rules, plan->setup->catalog,
                      &(struct engine_options){.host = "", .timeline = &timeline}, err);
    struct self_report report = {.snapshot = snapshot_create(0)};
    bool ok = engine != NULL && report.snapshot != NULL;
    if (ok) {
        report.snapshot->note_self_metric = note_self_metric;
        report.snapshot->note_context = plan;
        engine_report(engine, 0, report.snapshot);
        self_metrics_add_sessions(&report, &source, 0);
        self_metrics_add_exports(
            &report,
            &(struct exports_stats){.has_server = true, .has_otlp = true, .has_file = true});
        reloader_report(NULL, &report);
        self_metrics_add_process(&report);
        plan->own_series++; /* The server adds target_info. */
    }
    snapshot_release(report.snapshot);
    engine_destroy(engine);
    return ok || error_no_memory(err);
}

bool explain_plan_init(struct explain_plan *plan, const struct setup *setup, uint32_t cpus,
                       struct error *err)
{
    *plan = (struct explain_plan){.setup = setup, .cpus = cpus};
    plan->metrics = arena_array(&plan->arena, setup->rules->metric_count, sizeof *plan->metrics);
    if (plan->metrics == NULL) {
        return error_no_memory(err);
    }
    for (const struct metric_def *def = setup->rules->metrics; def != NULL; def = def->next) {
        plan->metrics[def->index] = cost_of_metric(setup, def);
    }
    for (size_t i = 0; i < setup->coverage.session_count; i++) {
        plan_session(plan, &setup->coverage.sessions[i]);
    }
    for (size_t i = 0; setup->flight != NULL && i < FLIGHT_RING_COUNT; i++) {
        plan_ring(plan, i);
    }
    for (size_t i = 0; i < plan->session_count; i++) {
        plan_rights(plan, &plan->sessions[i]);
    }
    need(plan, setup->flight != NULL,
         (struct explain_right){"TRACELOG_CREATE_ONDISK", "to save captures", false});
    plan->own_series = setup->flight != NULL ? FLIGHT_SERIES : 0;
    plan->of_packs = explain_plan_cost(plan, NULL);
    plan->queue_bytes += REORDER_MAX_RUNS * sizeof *((struct reorder *)NULL)->heap;
    plan->total_bytes = setup->config->memory_bytes + plan->queue_bytes + plan->buffer_bytes;
    return count_own_series(plan, err);
}

void explain_plan_deinit(struct explain_plan *plan)
{
    arena_deinit(&plan->arena);
}
