/* explain_json.c: the plan for programs. docs/explain.md describes the format. */
#include <inttypes.h>

#include "aggregate/prometheus_name.h"
#include "base/json.h"
#include "base/timestamp.h"
#include "cli/explain_memory.h"
#include "cli/explain_plan.h"
#include "rules/kernel_groups.h"

enum { FORMAT_VERSION = 1 };

/* Starts a member, or with a NULL key an item of an array. */
static void begin(struct buffer *out, const char *key)
{
    if (!out->failed && strchr("[{", out->data[out->length - 1]) == NULL) {
        buffer_append_char(out, ',');
    }
    if (key != NULL) {
        buffer_printf(out, "\"%s\":", key);
    }
}

static void put_raw(struct buffer *out, const char *key, const char *json)
{
    begin(out, key);
    buffer_append_text(out, json);
}

static void put_text(struct buffer *out, const char *key, const char *text)
{
    begin(out, key);
    json_append_string(out, text);
}

static void put_number(struct buffer *out, const char *key, uint64_t number)
{
    begin(out, key);
    buffer_printf(out, "%" PRIu64, number);
}

static void put_bool(struct buffer *out, const char *key, bool truth)
{
    put_raw(out, key, truth ? "true" : "false");
}

/* As text, since a JSON number does not hold 64 bits everywhere. */
static void put_mask(struct buffer *out, const char *key, uint64_t mask)
{
    begin(out, key);
    buffer_printf(out, "\"0x%" PRIx64 "\"", mask);
}

static void put_ids(struct buffer *out, const char *key, const struct id_set *ids)
{
    put_raw(out, key, "[");
    for (uint32_t id = 0; id <= UINT16_MAX; id++) {
        if (id_set_has(ids, (uint16_t)id)) {
            put_number(out, NULL, id);
        }
    }
    buffer_append_char(out, ']');
}

static void put_names(struct buffer *out, const char *key, const struct slots *slots)
{
    put_raw(out, key, "[");
    for (size_t i = 0; i < slots->count; i++) {
        put_text(out, NULL, slots->names[i]);
    }
    buffer_append_char(out, ']');
}

static void put_cost(struct buffer *out, struct explain_cost cost)
{
    put_number(out, "series", cost.series);
    put_number(out, "steady_series", cost.steady_series);
    put_number(out, "memory_bytes", cost.memory_bytes);
}

static void open_named(struct buffer *out, const char *name)
{
    put_raw(out, NULL, "{");
    put_text(out, "name", name);
}

static void put_settings(struct buffer *out, const struct provider_subscription *provider)
{
    put_number(out, "level", provider->level);
    put_mask(out, "any", provider->any);
    put_mask(out, "all", provider->all);
    put_bool(out, "rundown", provider->wants_rundown);
    put_bool(out, "all_stacks", provider->has_all_stacks);
    put_ids(out, "stack_ids", &provider->stack_ids);
    put_raw(out, "pids", "[");
    for (size_t i = 0; i < provider->pid_count; i++) {
        put_number(out, NULL, provider->pids[i]);
    }
    buffer_append_text(out, "],\"extended\":[");
    for (size_t i = 0; i < COUNT_OF(explain_extended_names); i++) {
        if ((provider->extended >> i & 1) != 0) {
            put_text(out, NULL, explain_extended_names[i]);
        }
    }
    buffer_append_char(out, ']');
}

static void put_subscription(struct buffer *out, const struct provider_subscription *provider)
{
    char guid[GUID_TEXT_SIZE];
    open_named(out, provider->name);
    put_text(out, "guid", guid_format(&provider->guid, guid));
    put_bool(out, "enabled", provider->is_enabled);
    put_ids(out, "ids", &provider->ids);
    put_bool(out, "tracelogging", provider->wants_tracelogging);
    if (provider->is_enabled && !provider->is_kernel_class) {
        put_settings(out, provider);
    }
    buffer_append_char(out, '}');
}

static void put_session(struct buffer *out, const struct explain_session *session)
{
    const struct session_subscription *subscription = session->subscription;
    open_named(out, session->config->name);
    put_text(out, "kind", session->kind);
    if (!session->config->is_attached) {
        put_number(out, "buffer_bytes", (uint64_t)session->sizes.buffer_kib * 1024);
        put_number(out, "min_buffers", session->sizes.min_buffers);
        put_number(out, "max_buffers", session->sizes.max_buffers);
        put_number(out, "flush_seconds", session->sizes.flush_seconds);
    }
    put_mask(out, "kernel_flags", subscription->kernel_flags);
    put_raw(out, "groups", "[");
    for (unsigned bit = 0; bit < 32; bit++) {
        const char *name = kernel_groups_name(subscription->kernel_flags & UINT32_C(1) << bit);
        if (name != NULL) {
            put_text(out, NULL, name);
        }
    }
    buffer_append_text(out, "],\"providers\":[");
    for (size_t i = 0; i < subscription->provider_count; i++) {
        put_subscription(out, &subscription->providers[i]);
    }
    buffer_append_text(out, "]}");
}

static void put_buckets(struct buffer *out, const struct metric_info *info)
{
    if (info->type != METRIC_HISTOGRAM) {
        put_text(out, "buckets", info->type == METRIC_EXP_HISTOGRAM ? "exp" : NULL);
        return;
    }
    put_raw(out, "buckets", "[");
    for (size_t i = 0; i < info->bound_count; i++) {
        char room[VALUE_TEXT_SIZE];
        put_raw(out, NULL, value_to_text(value_float(info->bounds[i]), room).text);
    }
    buffer_append_char(out, ']');
}

static void put_label(struct buffer *out, const struct metric_label *label)
{
    char name[PROMETHEUS_NAME_SIZE];
    bool keeps_type = label->type == VALUE_INT || label->type == VALUE_BOOL;
    open_named(out, label->key);
    put_text(out, "prometheus_name", prometheus_name_of_label(label->key, name));
    put_text(out, "type", value_type_name(keeps_type ? label->type : VALUE_STR));
    if (label->top > 0) {
        put_number(out, "top", label->top);
    } else {
        put_text(out, "top", NULL);
    }
    buffer_append_char(out, '}');
}

static void put_metric(struct buffer *out, const struct metric_def *def, struct explain_cost cost)
{
    const struct metric_info *info = &def->options.info;
    open_named(out, info->name);
    put_text(out, "prometheus_name", def->prometheus_name);
    put_text(out, "type", explain_plan_type_name(info->type));
    put_text(out, "unit", info->unit);
    put_text(out, "help", info->help);
    put_buckets(out, info);
    put_raw(out, "labels", "[");
    for (size_t i = 0; i < def->options.label_count; i++) {
        put_label(out, &def->options.labels[i]);
    }
    buffer_append_char(out, ']');
    put_cost(out, cost);
    buffer_append_char(out, '}');
}

static void put_providers(struct buffer *out, const struct explain_plan *plan,
                          const struct pack *pack)
{
    put_raw(out, "providers", "[");
    for (size_t i = 0; i < pack->provider_count; i++) {
        char guid[GUID_TEXT_SIZE];
        const struct provider *provider = &pack->providers[i];
        const struct placement *placement = &plan->setup->coverage.placements[provider->index];
        open_named(out, provider->name);
        put_text(out, "guid", guid_format(&provider->guid, guid));
        put_text(out, "session",
                 placement->is_read ? plan->sessions[placement->session].config->name : NULL);
        buffer_append_char(out, '}');
    }
    buffer_append_char(out, ']');
}

static void put_state(struct buffer *out, const struct ruleset *set, const struct pack *pack)
{
    put_raw(out, "spans", "[");
    for (const struct span_def *def = set->spans; def != NULL; def = def->next) {
        if (def->pack == pack) {
            open_named(out, def->name);
            put_bool(out, "exported", def->is_traced);
            put_bool(out, "captures", rule_can_capture(def->ending->rule));
            put_names(out, "attributes", &def->trace_attributes);
            put_number(out, "memory_bytes", explain_memory_of_span(set, def));
            buffer_append_char(out, '}');
        }
    }
    buffer_append_text(out, "],\"tables\":[");
    for (const struct table_def *def = set->tables; def != NULL; def = def->next) {
        if (def->pack == pack) {
            open_named(out, def->name);
            put_names(out, "columns", &def->columns);
            put_number(out, "memory_bytes", explain_memory_of_table(set, def));
            buffer_append_char(out, '}');
        }
    }
    buffer_append_text(out, "],\"logs\":[");
    for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
        if (rule->pack == pack && rule->log != NULL) {
            open_named(out, rule->log->name);
            put_text(out, "help", rule->log->help);
            put_bool(out, "captures", rule_can_capture(rule));
            put_names(out, "attributes", &rule->log->attributes);
            buffer_append_char(out, '}');
        }
    }
    buffer_append_char(out, ']');
}

static void put_pack(struct buffer *out, const struct explain_plan *plan, const struct pack *pack)
{
    const struct ruleset *set = plan->setup->rules;
    open_named(out, pack->name);
    put_text(out, "help", pack->help);
    put_text(out, "tier", pack_tier_name(pack->tier));
    put_bool(out, "selected", pack->is_selected);
    put_cost(out, explain_plan_cost(plan, pack));
    put_providers(out, plan, pack);
    put_raw(out, "metrics", "[");
    for (const struct metric_def *def = set->metrics; def != NULL; def = def->next) {
        if (explain_plan_feeds(plan, pack, def)) {
            put_metric(out, def, plan->metrics[def->index]);
        }
    }
    buffer_append_char(out, ']');
    put_state(out, set, pack);
    buffer_append_char(out, '}');
}

static void put_recorder(struct buffer *out, const struct flight_plan *flight, uint32_t cpus)
{
    put_raw(out, "recorder", flight == NULL ? "null" : "{");
    if (flight != NULL) {
        put_text(out, "folder", flight->folder);
        put_number(out, "interval_seconds", (uint64_t)(flight->interval_ns / NS_PER_SECOND));
        put_number(out, "keep", flight->keep);
        put_number(out, "capture_bytes", flight_plan_capture_bytes(flight, cpus));
        put_number(out, "max_disk_bytes", flight->max_disk_bytes);
        buffer_append_char(out, '}');
    }
}

void explain_write_json(const struct explain_plan *plan, struct buffer *out)
{
    buffer_append_char(out, '{');
    put_number(out, "version", FORMAT_VERSION);
    put_number(out, "cpus", plan->cpus);
    put_number(out, "series", plan->of_packs.series + plan->own_series);
    put_number(out, "own_series", plan->own_series);
    char room[VALUE_TEXT_SIZE];
    double cores = plan->setup->config->cpu_limit;
    put_raw(out, "cpu_limit", cores > 0 ? value_to_text(value_float(cores), room).text : "null");
    put_recorder(out, plan->setup->flight, plan->cpus);
    put_raw(out, "memory", "{");
    put_number(out, "total_bytes", plan->total_bytes);
    put_number(out, "heap_bytes", plan->setup->config->memory_bytes);
    put_number(out, "queue_bytes", plan->queue_bytes);
    put_number(out, "buffer_bytes", plan->buffer_bytes);
    put_number(out, "pack_bytes", plan->of_packs.memory_bytes);
    buffer_append_text(out, "},\"rights\":[");
    for (size_t i = 0; i < plan->right_count; i++) {
        put_text(out, NULL, plan->rights[i].name);
    }
    buffer_append_text(out, "],\"sessions\":[");
    for (size_t i = 0; i < plan->session_count; i++) {
        put_session(out, &plan->sessions[i]);
    }
    buffer_append_text(out, "],\"packs\":[");
    for (const struct pack *pack = plan->setup->rules->packs; pack != NULL; pack = pack->next) {
        put_pack(out, plan, pack);
    }
    buffer_append_text(out, "]}\n");
}
