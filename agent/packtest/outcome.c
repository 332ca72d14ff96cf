#include "packtest/outcome.h"

#include "aggregate/prometheus_name.h"
#include "aggregate/self_metric.h"
#include "base/map.h"
#include "base/timestamp.h"
#include "exporters/prometheus/text.h"

static void add_term(struct outcome *outcome, const char *name, const char *key)
{
    char label[PROMETHEUS_NAME_SIZE];
    struct outcome_term *term = arena_alloc(&outcome->arena, sizeof *term);
    const char *copy =
        arena_strdup(&outcome->arena, key[0] == '$' ? key : prometheus_name_of_label(key, label));
    if (term == NULL || copy == NULL) {
        outcome->failed = true;
        return;
    }
    *term = (struct outcome_term){name, copy, outcome->terms};
    outcome->terms = term;
}

/* `more` is NULL-ended. */
static void add_terms(struct outcome *outcome, const char *start, const char *end,
                      const struct slots *slots, const char *const *more)
{
    size_t size = strlen(start) + strlen(end) + 1;
    char *name = arena_alloc(&outcome->arena, size);
    if (name == NULL) {
        outcome->failed = true;
        return;
    }
    (void)snprintf(name, size, "%s%s", start, end);
    add_term(outcome, name, "");
    for (size_t i = 0; slots != NULL && i < slots->count; i++) {
        add_term(outcome, name, slots->names[i]);
    }
    for (; *more != NULL; more++) {
        add_term(outcome, name, *more);
    }
}

static void note_self_metric(void *outcome, const struct self_metric *metric, size_t max_points)
{
    char name[PROMETHEUS_NAME_SIZE];
    const char *keys[SELF_METRIC_MAX_LABELS + 1] = {NULL};
    (void)max_points;
    memcpy(keys, metric->keys, sizeof metric->keys);
    add_terms(outcome, prometheus_name_of_metric(&metric->info, name), "", NULL, keys);
}

struct snapshot *outcome_start_snapshot(struct outcome *outcome, int64_t now_ns)
{
    struct snapshot *snapshot = snapshot_create(now_ns);
    if (snapshot != NULL) {
        snapshot->note_self_metric = note_self_metric;
        snapshot->note_context = outcome;
    }
    return snapshot;
}

static void add_metric_terms(struct outcome *outcome, const struct metric_def *def)
{
    static const char *const of_buckets[] = {"le", METRIC_OVERFLOW_LABEL, NULL};
    const char *const *of_all = of_buckets + 1;
    const struct slots *labels = &def->label_slots;
    enum metric_type type = def->options.info.type;
    if (type == METRIC_HISTOGRAM || type == METRIC_EXP_HISTOGRAM) {
        add_terms(outcome, def->prometheus_name, "_bucket", labels, of_buckets);
        add_terms(outcome, def->prometheus_name, "_sum", labels, of_all);
        add_terms(outcome, def->prometheus_name, "_count", labels, of_all);
    } else {
        add_terms(outcome, def->prometheus_name, "", labels, of_all);
    }
}

static void add_pack_terms(struct outcome *outcome, const struct ruleset *set)
{
    static const char *const of_spans[] = {"$name",   "$kind",      "$failed", "$duration",
                                           "$parent", "error.type", NULL};
    static const char *const of_logs[] = {
        "$body",        "$severity",      "$parent",       "error.type",      "etw.provider.id",
        "etw.event.id", "etw.event.name", "etw.level",     "etw.opcode",      "etw.version",
        "etw.keywords", "etw.process.id", "etw.thread.id", "etw.activity.id", NULL};
    for (const struct metric_def *def = set->metrics; def != NULL; def = def->next) {
        add_metric_terms(outcome, def);
    }
    for (const struct span_def *def = set->spans; def != NULL; def = def->next) {
        if (def->is_traced) {
            add_terms(outcome, "span:", def->name, &def->trace_attributes, of_spans);
        }
    }
    for (const struct log_def *def = set->logs; def != NULL; def = def->next) {
        add_terms(outcome, "log:", def->name, &def->attributes, of_logs);
    }
}

static void write_label(struct buffer *page, const char *key, struct value value)
{
    char name[PROMETHEUS_NAME_SIZE];
    char room[VALUE_TEXT_SIZE];
    struct value text = value_to_text(value, room);
    if (text.length == 0 || page->failed) {
        return;
    }
    buffer_printf(page, "%s%s=\"", page->data[page->length - 1] == '{' ? "" : ",",
                  key[0] == '$' ? key : prometheus_name_of_label(key, name));
    for (size_t i = 0; i < text.length; i++) {
        char c = text.text[i];
        buffer_append(page, "\\", c == '\\' || c == '"' || c == '\n');
        buffer_append_char(page, (char)(c == '\n' ? 'n' : c));
    }
    buffer_append_char(page, '"');
}

static struct value text_value(const char *text)
{
    return text == NULL ? value_null() : value_str(text, strlen(text));
}

/* `names` has those of the exported spans, by id. */
static void end_record(struct buffer *page, const struct map *names, const uint8_t parent_id[8],
                       const struct attribute *attributes, size_t count)
{
    if (load_u64le(parent_id) != 0) {
        const struct value *name = map_find(names, parent_id, 8);
        write_label(page, "$parent", name == NULL ? text_value("unexported") : *name);
    }
    for (size_t i = 0; i < count; i++) {
        write_label(page, attributes[i].key, attributes[i].value);
    }
    buffer_append_text(page, "} 1\n");
}

static void write_span(struct buffer *page, const struct map *names, const struct span_record *span)
{
    static const char *const kinds[] = {"", "internal", "server", "client", "producer", "consumer"};
    buffer_printf(page, "span:%s{", span->rule);
    write_label(page, "$name", span->name);
    write_label(page, "$kind", text_value(kinds[span->kind]));
    write_label(page, "$failed", value_bool(span->failed));
    write_label(page, "$duration",
                value_dur(timestamp_subtract(span->end_unix_ns, span->start_unix_ns)));
    end_record(page, names, span->parent_id, span->attributes, span->attribute_count);
}

static void write_log(struct buffer *page, const struct map *names, const struct log_record *log)
{
    /* OTLP has four numbers for each. */
    static const char *const severities[] = {"trace", "debug", "info", "warn", "error", "fatal"};
    size_t rank = (size_t)(log->severity - 1) / 4;
    buffer_printf(page, "log:%s{", log->name);
    write_label(page, "$body", log->body);
    if (log->severity > 0 && rank < COUNT_OF(severities)) {
        write_label(page, "$severity", text_value(severities[rank]));
    }
    end_record(page, names, log->span_id, log->attributes, log->attribute_count);
}

static void write_records(struct buffer *page, const struct span_batch *spans,
                          const struct log_batch *logs)
{
    struct map names;
    map_init(&names, sizeof(struct value));
    for (const struct span_record *span = spans->first; span != NULL; span = span->next) {
        struct value *name = map_insert(&names, span->span_id, sizeof span->span_id);
        page->failed |= name == NULL;
        if (name != NULL) {
            *name = span->name;
        }
    }
    for (const struct span_record *span = spans->first; span != NULL; span = span->next) {
        write_span(page, &names, span);
    }
    for (const struct log_record *log = logs->first; log != NULL; log = log->next) {
        write_log(page, &names, log);
    }
    map_deinit(&names);
}

static bool read_page(struct outcome *outcome, struct error *err)
{
    struct series_line **tail = &outcome->lines;
    for (char *next = outcome->page.data; next != NULL && *next != '\0';) {
        char *text = next;
        next = strchr(text, '\n');
        *next++ = '\0';
        if (*text == '#') {
            continue;
        }
        *tail = series_line_parse(&outcome->arena, text, err);
        if (*tail == NULL) {
            return false;
        }
        tail = &(*tail)->next;
    }
    return true;
}

bool outcome_fill(struct outcome *outcome, const struct ruleset *set,
                  const struct snapshot *snapshot, const struct span_batch *spans,
                  const struct log_batch *logs, struct error *err)
{
    if (snapshot == NULL) {
        return error_no_memory(err);
    }
    add_pack_terms(outcome, set);
    prometheus_write_text(snapshot, &outcome->page);
    write_records(&outcome->page, spans, logs);
    return outcome->failed || outcome->page.failed ? error_no_memory(err) : read_page(outcome, err);
}

void outcome_deinit(struct outcome *outcome)
{
    buffer_deinit(&outcome->page);
    arena_deinit(&outcome->arena);
}
