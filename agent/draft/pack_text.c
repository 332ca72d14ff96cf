#include "draft/pack_text.h"

#include <inttypes.h>

#include "aggregate/prometheus_name.h"
#include "base/file.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/utf.h"
#include "draft/labels.h"
#include "draft/quoting.h"
#include "event/keywords.h"

enum { TRACE_RATE = 100, MAX_LABEL_SETS = 200, MAX_LABEL_BYTES = 256 };

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* The backquote that an expression needs around the field's name, or "". */
static const char *quote_for(const struct survey_field *field)
{
    const char *name = field->schema->name;
    bool is_plain = !ascii_is_digit(name[0]) && strcmp(name, "null") != 0 &&
                    strcmp(name, "true") != 0 && strcmp(name, "false") != 0;
    for (const char *c = name; is_plain && *c != '\0'; c++) {
        is_plain = ascii_is_word(*c);
    }
    return is_plain ? "" : "`";
}

/* The arguments for "%s%s%s". */
#define FIELD_NAME(field) quote_for(field), (field)->schema->name, quote_for(field)

static void write_heading(const struct outline *outline, const struct pack_origin *origin,
                          struct buffer *out)
{
    buffer_append_text(out, "# Drafted by `etwmeter new` from");
    for (size_t i = 0; i < origin->source_count; i++) {
        const char *source = origin->sources[i];
        buffer_append_text(out, i == 0 ? " " : ", ");
        quoting_append_remark(out, file_exists(source) ? file_base_name(source) : source);
    }
    buffer_append_text(out, ". Keep what you need, and rename it.\n");
    if (!outline->has_events) {
        buffer_append_text(out, "# No trace was read, so keys and labels are guesses from names "
                                "and types.\n");
    }
    if (origin->has_manifests) {
        buffer_append_text(out, "# Where the manifest is not installed, give it to each command "
                                "with --manifest.\n");
    }
    if (outline->pairs_left_out + outline->events_left_out > 0) {
        buffer_printf(out,
                      "# Left out: %zu pair%s and %zu other event%s. Name a provider, or raise "
                      "--limit.\n",
                      outline->pairs_left_out, plural(outline->pairs_left_out),
                      outline->events_left_out, plural(outline->events_left_out));
    }
    buffer_printf(out, "pack: %s\n", outline->pack.text);
}

/* A pair that only names suggest may be no operation at all. */
static bool is_traced(const struct outline_item *item)
{
    return item->pair != NULL && item->pair->is_declared;
}

static void write_params(const struct outline *outline, struct buffer *out)
{
    /* Declared pairs come first. */
    if (is_traced(&outline->items[0])) {
        buffer_printf(out,
                      "\nparams:\n"
                      "  slow: 0s # With OTLP, a span that takes this long is exported,\n"
                      "  trace_rate: %d # up to this many a second of each kind.\n",
                      TRACE_RATE);
    }
}

static void write_provider(const struct outline_provider *used, struct buffer *out)
{
    const struct survey_provider *provider = used->provider;
    char guid[GUID_TEXT_SIZE];
    buffer_printf(out, "  %s:%s", used->alias.text, used->needs_settings ? "\n    name: " : " ");
    if (used->is_known_by_name) {
        quoting_append_scalar(out, provider->name);
    } else {
        buffer_append_text(out, guid_format(&provider->guid, guid));
        buffer_append_text(out, provider->name != NULL ? " # " : "");
        quoting_append_remark(out, provider->name != NULL ? provider->name : "");
    }
    buffer_append_char(out, '\n');
    if (used->needs_settings) {
        buffer_printf(out,
                      "    level: %d # These two admit the events below. Widen them for others.\n"
                      "    any: 0x%" PRIX64 "\n",
                      used->level, used->any != 0 ? used->any : RESERVED_KEYWORDS);
    }
}

static void write_map(const struct outline_map *map, struct buffer *out)
{
    buffer_printf(out, "  %s:\n", map->name.text);
    for (size_t i = 0; i < map->map->count; i++) {
        const struct schema_term *entry = &map->map->entries[i];
        if (i == 0 || entry->value != entry[-1].value) {
            buffer_printf(out, "    %" PRIu64 ": ", entry->value);
            quoting_printf_scalar(out, "%.*s",
                                  (int)utf8_cut(entry->name, strlen(entry->name), MAX_LABEL_BYTES),
                                  entry->name);
            buffer_append_char(out, '\n');
        }
    }
}

static void write_selector(const struct outline_item *item, const struct survey_kind *kind,
                           struct buffer *out)
{
    if (kind->is_named) {
        quoting_printf_scalar(out, "%s/%s", item->provider->alias.text, kind->name);
    } else {
        buffer_printf(out, "%s/%d", item->provider->alias.text, kind->id);
    }
}

static void write_trigger(const struct outline_item *item, const struct survey_kind *kind,
                          const char *indent, struct buffer *out)
{
    buffer_printf(out, "%sfrom: ", indent);
    write_selector(item, kind, out);
    if (!kind->is_named && kind->name[0] != '\0') {
        buffer_append_text(out, " # ");
        quoting_append_remark(out, kind->name);
    }
    buffer_append_char(out, '\n');
    if (kind->shares_name) {
        buffer_printf(out, "%sif: $opcode == %d\n", indent, kind->opcode);
    }
}

/* The labels that the fields of `kind` give, under `key`. */
static void write_fields(const struct outline_item *item, const struct survey_kind *kind,
                         const char *indent, const char *key, struct buffer *out)
{
    bool is_first = true;
    for (const struct outline_label *label = item->labels; label < item->labels + item->label_count;
         label++) {
        if (label->kind != kind) {
            continue;
        }
        if (is_first) {
            buffer_printf(out, "%s%s:\n", indent, key);
            is_first = false;
        }
        const struct survey_field *field = label->field;
        buffer_printf(out, "%s  %s: ", indent, label->name.text);
        if (label->map != NULL) {
            quoting_printf_scalar(out, "%s[%s%s%s] ?? str(%s%s%s)", label->map->name.text,
                                  FIELD_NAME(field), FIELD_NAME(field));
        } else {
            quoting_printf_scalar(out, "%s%s%s", FIELD_NAME(field));
        }
        if (field->value_count > 0) {
            buffer_printf(out, " # %zu value%s seen", field->value_count,
                          plural(field->value_count));
        }
        buffer_append_char(out, '\n');
    }
}

static void write_variables(const struct outline_item *item, const char *start, struct buffer *out)
{
    for (size_t i = 0; i < item->label_count; i++) {
        const char *name = item->labels[i].name.text;
        buffer_printf(out, "%s%s: %s%s", i == 0 ? start : ", ", name, name,
                      i + 1 == item->label_count ? "}\n" : "");
    }
}

static void write_key(const struct pair_key *key, struct buffer *out)
{
    buffer_append_text(out, "    key: ");
    if (key->fields[0] != NULL) {
        bool has_process = key->kind == PAIR_KEY_PROCESS_AND_FIELD;
        buffer_append_text(out, has_process ? "[$pid, " : "");
        quoting_printf_scalar(out, "%s%s%s", FIELD_NAME(key->fields[0]));
        buffer_append_text(out, has_process ? "]" : "");
    } else if (key->kind == PAIR_KEY_ACTIVITY_OR_THREAD) {
        buffer_append_text(out, "str($activity) ?? str($tid)");
    } else {
        buffer_append_text(out, key->kind == PAIR_KEY_ACTIVITY ? "$activity" : "$tid");
    }
    buffer_append_char(out, '\n');
}

static void write_span(const struct outline_item *item, struct buffer *out)
{
    static const char *const steps[] = {"start", "stop"};
    const struct pair *pair = item->pair;
    uint64_t starts = pair->ends[0]->count;
    buffer_printf(out, "  # Paired by %s.", pair->is_declared ? "opcode" : "name");
    if (starts > 0) {
        buffer_printf(out, " The key joined %" PRIu64 " of %" PRIu64 " start%s to a stop.",
                      pair->key->matched, starts, plural(starts));
    }
    buffer_printf(out, "%s\n  %s:\n", is_traced(item) ? "" : " `trace: {}` would export it.",
                  item->name.text);
    write_key(pair->key, out);
    /* The default of five minutes suits what took less than half of that. */
    if (pair->is_lifetime || pair->key->longest_ns > 5 * NS_PER_MINUTE / 2) {
        buffer_append_text(out, "    timeout: 24h\n");
    }
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        buffer_printf(out, "    %s:\n", steps[i]);
        write_trigger(item, pair->ends[i], "      ", out);
        write_fields(item, pair->ends[i], "      ", "set", out);
    }
    if (is_traced(item)) {
        buffer_append_text(out, "    trace:\n"
                                "      if: $duration >= param.slow\n"
                                "      rate: param.trace_rate\n");
        write_variables(item, "      attributes: {", out);
    }
}

static bool is_histogram(const struct outline_item *item)
{
    return item->pair != NULL || item->duration != NULL;
}

static char *name_metric(const struct outline *outline, const struct outline_item *item,
                         char name[METRIC_MAX_NAME_BYTES])
{
    (void)snprintf(name, METRIC_MAX_NAME_BYTES, "%s.%s%s", outline->pack.text, item->name.text,
                   is_histogram(item) ? ".duration" : "");
    return name;
}

static const char *describe(const struct survey_kind *kind, char text[VALUE_TEXT_SIZE])
{
    (void)snprintf(text, VALUE_TEXT_SIZE, "event %d", kind->id);
    return kind->name[0] != '\0' ? kind->name : text;
}

static void write_help(const struct outline_item *item, struct buffer *out)
{
    char first[VALUE_TEXT_SIZE];
    char second[VALUE_TEXT_SIZE];
    const char *event = describe(item->kind, first);
    buffer_append_text(out, "    help: ");
    if (item->pair != NULL && item->kind->shares_name) {
        quoting_printf_scalar(out, "Time from the start of %s to its stop.", event);
    } else if (item->pair != NULL) {
        quoting_printf_scalar(out, "Time from %s to %s.", event,
                              describe(item->pair->ends[1], second));
    } else if (item->duration != NULL) {
        quoting_printf_scalar(out, "Time that %s reports.", event);
    } else {
        quoting_printf_scalar(out, "Occurrences of %s.", event);
    }
    buffer_append_char(out, '\n');
}

static void write_metric(const struct outline *outline, const struct outline_item *item,
                         struct buffer *out)
{
    char name[METRIC_MAX_NAME_BYTES];
    buffer_printf(out, "  - %s: %s", is_histogram(item) ? "histogram" : "counter",
                  name_metric(outline, item, name));
    if (item->pair == NULL && item->kind->count > 0) {
        buffer_printf(out, " # %" PRIu64 " seen", item->kind->count);
    }
    buffer_append_text(out, is_histogram(item) ? "\n    unit: s\n" : "\n");
    write_help(item, out);
    if (item->pair != NULL) {
        buffer_printf(out, "    from: span/%s\n    value: $duration\n", item->name.text);
        write_variables(item, "    labels: {", out);
    } else {
        write_trigger(item, item->kind, "    ", out);
        if (item->duration != NULL) {
            buffer_append_text(out, "    value: ");
            quoting_printf_scalar(out, "%s%s%s * 1%s", FIELD_NAME(item->duration),
                                  labels_duration_unit(item->duration));
            buffer_append_char(out, '\n');
        }
        write_fields(item, item->kind, "    ", "labels", out);
    }
    if (is_histogram(item) && item->label_count > 0) {
        buffer_printf(out, "    max: %d\n", MAX_LABEL_SETS);
    }
}

static void write_test_field(const struct survey_field *field, struct buffer *out)
{
    static const char *const values[] = {[VALUE_BOOL] = "true",
                                         [VALUE_INT] = "1",
                                         [VALUE_FLOAT] = "1.0",
                                         [VALUE_STR] = "a",
                                         [VALUE_GUID] = "00000000-0000-0000-0000-000000000001"};
    if (field != NULL) {
        bool is_sid =
            field->schema->in_type == FIELD_IN_SID || field->schema->in_type == FIELD_IN_TOKEN_SID;
        buffer_append_text(out, ", ");
        quoting_append_scalar(out, field->schema->name);
        buffer_printf(out, ": %s", is_sid ? "S-1-5-18" : values[schema_field_type(field->schema)]);
    }
}

static void write_test_event(const struct outline_item *item, size_t end, struct buffer *out)
{
    const struct pair_key *key = item->pair != NULL ? item->pair->key : NULL;
    const struct survey_kind *kind = key != NULL ? item->pair->ends[end] : item->kind;
    buffer_append_text(out, "      - {from: ");
    write_selector(item, kind, out);
    if (kind->shares_name) {
        buffer_printf(out, ", $opcode: %d", kind->opcode);
    }
    buffer_append_text(out, end == 1 ? ", $time: 5ms" : "");
    if (key != NULL && key->kind == PAIR_KEY_ACTIVITY) {
        buffer_append_text(out, ", $activity: 1");
    } else if (key != NULL && key->kind != PAIR_KEY_FIELD) {
        buffer_append_text(out, key->fields[end] != NULL ? ", $pid: 8" : ", $tid: 12");
    }
    write_test_field(key != NULL ? key->fields[end] : item->duration, out);
    for (size_t i = 0; i < item->label_count; i++) {
        write_test_field(item->labels[i].kind == kind ? item->labels[i].field : NULL, out);
    }
    buffer_append_text(out, "}\n");
}

static void write_test(const struct outline *outline, const struct outline_item *item,
                       struct buffer *out)
{
    char name[METRIC_MAX_NAME_BYTES];
    char shown[PROMETHEUS_NAME_SIZE];
    struct metric_info info = {.name = name_metric(outline, item, name),
                               .unit = is_histogram(item) ? "s" : "",
                               .type = is_histogram(item) ? METRIC_EXP_HISTOGRAM : METRIC_COUNTER};
    prometheus_name_of_metric(&info, shown);
    buffer_printf(out, "  - name: %s is %s\n    events:\n", item->name.text,
                  is_histogram(item) ? "timed" : "counted");
    write_test_event(item, 0, out);
    if (item->pair != NULL) {
        write_test_event(item, 1, out);
    }
    buffer_printf(out, "    expect:\n      - %s%s 1\n", shown, is_histogram(item) ? "_count" : "");
    if (item->pair != NULL) {
        buffer_printf(out, "      - %s_sum 0.005\n", shown);
    }
}

void pack_text_write(const struct outline *outline, const struct pack_origin *origin,
                     struct buffer *out)
{
    write_heading(outline, origin, out);
    write_params(outline, out);
    buffer_append_text(out, "\nproviders:\n");
    for (size_t i = 0; i < outline->provider_count; i++) {
        write_provider(&outline->providers[i], out);
    }
    for (size_t i = 0; i < outline->map_count; i++) {
        buffer_append_text(out, i == 0 ? "\nmaps:\n" : "");
        write_map(&outline->maps[i], out);
    }
    for (size_t i = 0; i < outline->span_count; i++) {
        buffer_append_text(out, i == 0 ? "\nspans:\n" : "\n");
        write_span(&outline->items[i], out);
    }
    for (size_t i = 0; i < outline->item_count; i++) {
        buffer_append_text(out, i == 0 ? "\nmetrics:\n" : "\n");
        write_metric(outline, &outline->items[i], out);
    }
    buffer_append_text(out, "\ntests:\n");
    if (outline->span_count > 0) {
        write_test(outline, &outline->items[0], out);
    }
    if (outline->item_count > outline->span_count) {
        write_test(outline, &outline->items[outline->span_count], out);
    }
}
