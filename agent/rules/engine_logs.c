/* engine_logs.c: makes log records. The header's attributes and severities are those of the ETW
 * example in OpenTelemetry's log data model. */
#include <string.h>

#include "base/utf.h"
#include "rules/engine_state.h"

enum { MAX_HEADER_ATTRIBUTES = 10, MAX_BODY_BYTES = 4096, LEVEL_ERROR = 2, LEVEL_INFO = 4 };

static void set_severity(struct log_record *record, const struct subject *subject)
{
    static const struct {
        int number;
        const char *text;
    } levels[] = {{0, "LOG_ALWAYS"}, {21, "CRITICAL"}, {17, "ERROR"},
                  {13, "WARNING"},   {9, "INFO"},      {5, "VERBOSE"}};
    size_t level = subject->error.type != VALUE_NULL ? LEVEL_ERROR : LEVEL_INFO;
    level = subject->event != NULL ? subject->event->level : level;
    record->severity = level < COUNT_OF(levels) ? levels[level].number : 0;
    record->severity_text = level < COUNT_OF(levels) ? levels[level].text : "";
}

static size_t put_header(const struct event *event, const struct schema *schema,
                         struct attribute *attributes)
{
    const char *name = event->kind == EVENT_KIND_TRACELOGGING && schema != NULL ? schema->name : "";
    const struct attribute header[MAX_HEADER_ATTRIBUTES - 1] = {
        {"etw.provider.id", value_guid((const void *)event->provider)},
        {"etw.event.id", value_uint(event->id)},
        {"etw.event.name",
         *name == '\0' ? value_null() : stored_form(value_str(name, strlen(name)))},
        {"etw.level", value_uint(event->level)},
        {"etw.opcode", value_uint(event->opcode)},
        {"etw.version", value_uint(event->version)},
        /* OTLP's integers are signed. This keeps every bit, and one type for all events. */
        {"etw.keywords", value_int((int64_t)event->keywords)},
        {"etw.thread.id", eval_id_or_null(event->tid)},
        {"etw.activity.id", eval_guid_or_null(event->activity)},
    };
    memcpy(attributes, header, sizeof header);
    return COUNT_OF(header);
}

static struct value read_body(struct eval *eval, const struct rule *rule)
{
    struct value body = rule->body == NULL ? value_null() : eval_value(eval, rule->body);
    if (body.type == VALUE_STR) {
        body.length = (uint32_t)utf8_cut(body.text, body.length, MAX_BODY_BYTES);
    }
    return body;
}

static void set_context(struct engine *engine, struct eval *eval, const struct rule *rule,
                        struct log_record *record)
{
    const struct span_ids *parent = engine_find_parent(engine, eval, rule);
    if (parent != NULL) {
        memcpy(record->trace_id, parent->trace, sizeof record->trace_id);
        memcpy(record->span_id, parent->own, sizeof record->span_id);
    } else if (engine->exported != NULL) {
        memcpy(record->trace_id, engine->exported->trace_id, sizeof record->trace_id);
        memcpy(record->span_id, engine->exported->span_id, sizeof record->span_id);
    }
}

void engine_log(struct engine *engine, struct eval *eval, const struct rule *rule,
                const struct schema *schema)
{
    const struct subject *subject = &eval->subject;
    bool may_capture = rule->capture != NULL && engine->options.capture != NULL;
    if ((engine->options.logs == NULL && !may_capture) || !eval_condition(eval, rule->condition) ||
        !engine_is_first(engine, eval, rule)) {
        return;
    }
    const char *capture = engine_capture(engine, eval, rule);
    if (engine->options.logs == NULL) {
        return;
    }
    if (!token_bucket_take(&engine->log_rates[rule->log->index], subject->now_ns) &&
        capture == NULL) {
        engine_skip(engine, rule, SKIP_RATE_LIMIT);
        return;
    }
    struct attribute attributes[ENGINE_MAX_ATTRIBUTES + MAX_HEADER_ATTRIBUTES];
    size_t count = engine_read_attributes(eval, rule, capture, attributes);
    attributes[count++] = (struct attribute){"etw.process.id", eval_id_or_null(subject->pid)};
    count += subject->event == NULL ? 0 : put_header(subject->event, schema, attributes + count);
    struct log_record record = {
        .severity_text = rule->log->severity_text,
        .severity = rule->log->severity,
        .name = rule->log->name,
        .time_unix_ns = timeline_export(engine->options.timeline, subject->now_ns),
        .observed_unix_ns = timestamp_now(),
        .body = read_body(eval, rule),
        .attributes = attributes,
        .attribute_count = count,
    };
    if (record.severity_text == NULL) {
        set_severity(&record, subject);
    }
    set_context(engine, eval, rule, &record);
    if (!log_batch_add(engine->options.logs, &record)) {
        engine_skip(engine, rule, SKIP_NO_ROOM);
    }
}
