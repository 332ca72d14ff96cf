#include "exporters/otlp/logs.h"

#include <otlp/logs.pb-c.h>

static Otlp__LogRecord *build_record(struct otlp_builder *builder, const struct log_record *source)
{
    Otlp__LogRecord record = OTLP__LOG_RECORD__INIT;
    record.time_unix_nano = otlp_time(source->time_unix_ns);
    record.observed_time_unix_nano = otlp_time(source->observed_unix_ns);
    record.severity_number = source->severity;
    record.severity_text = (char *)source->severity_text;
    record.event_name = (char *)source->name;
    if (source->body.type != VALUE_NULL) {
        record.body = otlp_builder_value(builder, source->body);
    }
    record.attributes =
        otlp_builder_attributes(builder, source->attributes, source->attribute_count);
    record.n_attributes = source->attribute_count;
    record.trace_id = otlp_id(source->trace_id, sizeof source->trace_id);
    if (record.trace_id.len > 0) {
        record.span_id = otlp_id(source->span_id, sizeof source->span_id);
        record.flags = OTLP_FLAG_SAMPLED;
    }
    return otlp_builder_copy(builder, &record, sizeof record);
}

static const ProtobufCMessage *wrap(struct otlp_builder *builder, Otlp__Resource *resource,
                                    Otlp__LogRecord **records, size_t count)
{
    Otlp__ScopeLogs scope = OTLP__SCOPE_LOGS__INIT;
    scope.scope = otlp_builder_scope(builder);
    scope.records = records;
    scope.n_records = count;
    void *only_scope = otlp_builder_copy(builder, &scope, sizeof scope);

    Otlp__ResourceLogs group = OTLP__RESOURCE_LOGS__INIT;
    group.resource = resource;
    group.scope_logs = otlp_builder_copy(builder, &only_scope, sizeof only_scope);
    group.n_scope_logs = 1;
    void *only_group = otlp_builder_copy(builder, &group, sizeof group);

    Otlp__LogsRequest request = OTLP__LOGS_REQUEST__INIT;
    request.resource_logs = otlp_builder_copy(builder, &only_group, sizeof only_group);
    request.n_resource_logs = 1;
    return otlp_builder_copy(builder, &request, sizeof request);
}

const ProtobufCMessage *otlp_logs_build(struct otlp_builder *builder, Otlp__Resource *resource,
                                        const struct log_record **next, size_t count)
{
    Otlp__LogRecord **records = otlp_builder_pointers(builder, count);
    for (size_t i = 0; i < count; i++, *next = (*next)->next) {
        if (records != NULL) {
            records[i] = build_record(builder, *next);
        }
    }
    return wrap(builder, resource, records, count);
}

static size_t count_items(const ProtobufCMessage *message)
{
    const Otlp__LogsRequest *request = (const Otlp__LogsRequest *)message;
    return request->n_resource_logs == 1 && request->resource_logs[0]->n_scope_logs == 1
               ? request->resource_logs[0]->scope_logs[0]->n_records
               : 0;
}

static const ProtobufCMessage *slice(struct otlp_builder *builder, const ProtobufCMessage *request,
                                     size_t first, size_t count)
{
    const Otlp__ResourceLogs *group = ((const Otlp__LogsRequest *)request)->resource_logs[0];
    return wrap(builder, group->resource, group->scope_logs[0]->records + first, count);
}

const struct otlp_codec otlp_logs_codec = {
    .items = "log records",
    .request = &otlp__logs_request__descriptor,
    .count = count_items,
    .slice = slice,
};
