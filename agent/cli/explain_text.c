/* explain_text.c: the plan for people. */
#include <inttypes.h>

#include "base/timestamp.h"
#include "cli/explain_memory.h"
#include "cli/explain_plan.h"
#include "cli/grid.h"
#include "rules/kernel_groups.h"

enum { SIZE_TEXT_SIZE = 32 };

/* Rounded up, as these are bounds. */
static char *format_size(uint64_t bytes, char out[SIZE_TEXT_SIZE])
{
    const uint64_t mib = UINT64_C(1) << 20;
    uint64_t tenths = (bytes * 10 + mib - 1) / mib;
    (void)snprintf(out, SIZE_TEXT_SIZE, "%" PRIu64 ".%" PRIu64 " MiB", tenths / 10, tenths % 10);
    return out;
}

static void add_size(struct grid *grid, uint64_t bytes)
{
    char text[SIZE_TEXT_SIZE];
    grid_add_figure(grid, format_size(bytes, text));
}

static void write_ids(struct buffer *out, const char *before, const struct id_set *ids)
{
    for (uint32_t first = 0; first <= UINT16_MAX; first++) {
        if (!id_set_has(ids, (uint16_t)first)) {
            continue;
        }
        uint32_t last = first;
        while (last < UINT16_MAX && id_set_has(ids, (uint16_t)(last + 1))) {
            last++;
        }
        buffer_printf(out, "%s%" PRIu32, before, first);
        if (last > first) {
            buffer_printf(out, "-%" PRIu32, last);
        }
        before = " ";
        first = last;
    }
}

static void write_settings(struct buffer *out, const struct provider_subscription *provider)
{
    buffer_printf(out, "level %d, keywords 0x%" PRIx64, provider->level, provider->any);
    if (provider->all != 0) {
        buffer_printf(out, " with all of 0x%" PRIx64, provider->all);
    }
    for (size_t i = 0; i < provider->pid_count; i++) {
        buffer_printf(out, "%s %" PRIu32, i == 0 ? ", pids" : "", provider->pids[i]);
    }
    for (size_t i = 0; i < COUNT_OF(explain_extended_names); i++) {
        if ((provider->extended >> i & 1) != 0) {
            buffer_printf(out, ", with $%s", explain_extended_names[i]);
        }
    }
    buffer_append_text(out, provider->wants_rundown ? ", rundown" : "");
    buffer_append_text(out, provider->has_all_stacks ? ", stacks" : "");
    write_ids(out, ", stacks on ", &provider->stack_ids);
}

static void write_provider(struct buffer *out, const struct provider_subscription *provider)
{
    buffer_append_text(out, "  ");
    grid_append_printable(out, provider->name);
    buffer_append_text(out, ": ");
    if (!provider->is_enabled) {
        buffer_append_text(out, "read but not enabled");
    } else if (provider->is_kernel_class) {
        buffer_append_text(out, "enabled by its groups");
    } else {
        write_settings(out, provider);
    }
    write_ids(out, provider->is_kernel_class ? "; opcodes " : "; events ", &provider->ids);
    buffer_append_text(out, provider->wants_tracelogging ? "; TraceLogging events\n" : "\n");
}

static void write_session(struct buffer *out, const struct explain_session *session)
{
    const struct session_subscription *subscription = session->subscription;
    const struct session_sizes *sizes = &session->sizes;
    buffer_append_text(out, "Session ");
    grid_append_printable(out, session->config->name);
    buffer_printf(out, " (%s)", session->kind);
    if (strcmp(session->kind, "ring") == 0) {
        buffer_printf(out, ": %" PRIu32 " buffers of %" PRIu32 " KiB, the oldest overwritten",
                      sizes->min_buffers, sizes->buffer_kib);
    } else if (!session->config->is_attached) {
        buffer_printf(
            out,
            ": %" PRIu32 " to %" PRIu32 " buffers of %" PRIu32 " KiB, flushed every %" PRIu32 " s",
            sizes->min_buffers, sizes->max_buffers, sizes->buffer_kib, sizes->flush_seconds);
    }
    if (subscription->kernel_flags != 0) {
        buffer_printf(out, "\n  Groups (0x%" PRIx32 "):", subscription->kernel_flags);
    }
    for (unsigned bit = 0; bit < 32; bit++) {
        const char *name = kernel_groups_name(subscription->kernel_flags & UINT32_C(1) << bit);
        if (name != NULL) {
            buffer_printf(out, " %s", name);
        }
    }
    if (subscription->kernel_stack_count > 0) {
        buffer_printf(out, "; kinds of event with stacks: %zu", subscription->kernel_stack_count);
    }
    buffer_append_char(out, '\n');
    for (size_t i = 0; i < subscription->provider_count; i++) {
        write_provider(out, &subscription->providers[i]);
    }
    buffer_append_char(out, '\n');
}

static void write_rights(const struct explain_plan *plan, struct buffer *out)
{
    struct grid grid = {0};
    bool needs_administrator = false;
    for (size_t i = 0; i < plan->right_count; i++) {
        needs_administrator |= plan->rights[i].needs_administrator;
        grid_add_text(&grid, plan->rights[i].name);
        grid_add_text(&grid, plan->rights[i].purpose);
        grid_end_row(&grid);
    }
    buffer_printf(out, "Rights: %s\n",
                  needs_administrator ? "LocalSystem or an elevated administrator"
                                      : "LocalService or a member of Performance Log Users");
    grid_write(&grid, out);
}

static void write_recorder(const struct explain_plan *plan, struct buffer *out)
{
    const struct flight_plan *flight = plan->setup->flight;
    if (flight != NULL) {
        char sizes[2][SIZE_TEXT_SIZE];
        buffer_append_text(out, "\nFlight recorder: saves to ");
        grid_append_printable(out, flight->folder);
        buffer_printf(
            out,
            "\n  Keeps %" PRIu64 " captures of up to %s each, in at most %s\n"
            "  Saves on command, and for rules at most every %" PRId64 " s\n",
            flight->keep, format_size(flight_plan_capture_bytes(flight, plan->cpus), sizes[0]),
            format_size(flight->max_disk_bytes, sizes[1]), flight->interval_ns / NS_PER_SECOND);
    }
    for (const struct rule *rule = plan->setup->rules->rules; rule != NULL; rule = rule->next) {
        if (rule->is_active && rule_can_capture(rule)) {
            buffer_printf(out, "%s%s of pack %s asks for captures%s\n",
                          flight != NULL ? "  " : "\n", rule->ledger->name, rule->pack->name,
                          flight != NULL ? "" : ", in vain without a 'recorder' section");
        }
    }
}

static void add_cost(struct grid *grid, const char *kind, const char *name,
                     struct explain_cost cost)
{
    char text[128];
    (void)snprintf(text, sizeof text, "%s%s", kind, name);
    grid_add_text(grid, text);
    if (cost.series == 0) {
        grid_add_text(grid, "");
        grid_add_text(grid, "");
    } else {
        grid_add_count(grid, cost.steady_series);
        grid_add_count(grid, cost.series);
    }
    add_size(grid, cost.memory_bytes);
    grid_end_row(grid);
}

static void add_state(struct grid *grid, const char *kind, const char *name, uint64_t bytes)
{
    if (bytes > 0) {
        add_cost(grid, kind, name, (struct explain_cost){.memory_bytes = bytes});
    }
}

static void add_pack(struct grid *grid, const struct explain_plan *plan, const struct pack *pack)
{
    const struct ruleset *set = plan->setup->rules;
    uint64_t once_bytes = 0;
    add_cost(grid, pack->is_selected ? "pack " : "tables of ", pack->name,
             explain_plan_cost(plan, pack));
    for (const struct metric_def *def = set->metrics; def != NULL; def = def->next) {
        if (plan->metrics[def->index].series > 0 && explain_plan_feeds(plan, pack, def)) {
            add_cost(grid, "  ", def->prometheus_name, plan->metrics[def->index]);
        }
    }
    for (const struct span_def *def = set->spans; def != NULL; def = def->next) {
        add_state(grid, "  span ", def->name,
                  def->pack == pack ? explain_memory_of_span(set, def) : 0);
    }
    for (const struct table_def *def = set->tables; def != NULL; def = def->next) {
        add_state(grid, "  table ", def->name,
                  def->pack == pack ? explain_memory_of_table(set, def) : 0);
    }
    for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
        once_bytes += rule->pack == pack ? explain_memory_of_once(rule, plan->setup->catalog) : 0;
    }
    add_state(grid, "  keys of ", "'once'", once_bytes);
}

static void write_packs(const struct explain_plan *plan, struct buffer *out)
{
    struct grid grid = {0};
    grid_add_text(&grid, "");
    grid_add_figure(&grid, "Steady series");
    grid_add_figure(&grid, "Most series");
    grid_add_figure(&grid, "Most memory");
    grid_end_row(&grid);
    for (const struct pack *pack = plan->setup->rules->packs; pack != NULL; pack = pack->next) {
        add_pack(&grid, plan, pack);
    }
    add_cost(&grid, "", "all packs", plan->of_packs);
    buffer_append_text(out, "\nPacks, with every store full and every text at its longest:\n");
    grid_write(&grid, out);
}

static void add_total(struct grid *grid, const char *what, uint64_t bytes, const char *note)
{
    grid_add_text(grid, what);
    add_size(grid, bytes);
    grid_add_text(grid, note);
    grid_end_row(grid);
}

static void write_totals(const struct explain_plan *plan, struct buffer *out)
{
    const struct config *config = plan->setup->config;
    char counts[3][GRID_COUNT_SIZE];
    char size[SIZE_TEXT_SIZE];
    buffer_printf(out,
                  "\nSeries: at most %s, of which %s are the agent's own (limits.series: %s)\n",
                  grid_format_count(plan->of_packs.series + plan->own_series, counts[0]),
                  grid_format_count(plan->own_series, counts[1]),
                  grid_format_count(config->series_limit, counts[2]));
    buffer_printf(out, "Memory on %" PRIu32 " CPU%s: at most %s\n", plan->cpus,
                  plan->cpus == 1 ? "" : "s", format_size(plan->total_bytes, size));
    struct grid grid = {0};
    add_total(&grid, "Heap", config->memory_bytes, "limits.memory; the packs' state gets half");
    add_total(&grid, "Event queues", plan->queue_bytes, "");
    add_total(&grid, "ETW buffers", plan->buffer_bytes, "non-paged pool");
    grid_write(&grid, out);
    if (config->cpu_limit > 0) {
        buffer_printf(out, "CPU: packs are shed above %.3g cores (limits.cpu)\n",
                      config->cpu_limit);
    } else {
        buffer_append_text(out, "CPU: no limit (limits.cpu)\n");
    }
}

void explain_write_text(const struct explain_plan *plan, struct buffer *out)
{
    for (size_t i = 0; i < plan->session_count; i++) {
        write_session(out, &plan->sessions[i]);
    }
    if (plan->session_count == 0) {
        buffer_append_text(out,
                           "No session: the packs enable no provider, so only replay runs them.\n");
    } else {
        write_rights(plan, out);
    }
    write_recorder(plan, out);
    write_packs(plan, out);
    write_totals(plan, out);
}
