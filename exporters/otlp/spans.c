#include "exporters/otlp/spans.h"

#include <otlp/trace.pb-c.h>

static Otlp__Span *build_span(struct otlp_builder *builder, const struct span_record *record)
{
    Otlp__Span span = OTLP__SPAN__INIT;
    span.trace_id = otlp_id(record->trace_id, sizeof record->trace_id);
    span.span_id = otlp_id(record->span_id, sizeof record->span_id);
    span.parent_span_id = otlp_id(record->parent_id, sizeof record->parent_id);
    span.flags = OTLP_FLAG_SAMPLED;
    span.name = (char *)record->name.text;
    span.kind = (Otlp__Span__Kind)record->kind;
    span.start_time_unix_nano = otlp_time(record->start_unix_ns);
    span.end_time_unix_nano = otlp_time(
        record->end_unix_ns > record->start_unix_ns ? record->end_unix_ns : record->start_unix_ns);
    span.attributes = otlp_builder_attributes(builder, record->attributes, record->attribute_count);
    span.n_attributes = record->attribute_count;
    if (record->failed) {
        Otlp__Status status = OTLP__STATUS__INIT;
        status.code = OTLP__STATUS__CODE__ERROR;
        span.status = otlp_builder_copy(builder, &status, sizeof status);
    }
    return otlp_builder_copy(builder, &span, sizeof span);
}

static const ProtobufCMessage *wrap(struct otlp_builder *builder, Otlp__Resource *resource,
                                    Otlp__Span **spans, size_t count)
{
    Otlp__ScopeSpans scope = OTLP__SCOPE_SPANS__INIT;
    scope.scope = otlp_builder_scope(builder);
    scope.spans = spans;
    scope.n_spans = count;
    void *only_scope = otlp_builder_copy(builder, &scope, sizeof scope);

    Otlp__ResourceSpans group = OTLP__RESOURCE_SPANS__INIT;
    group.resource = resource;
    group.scope_spans = otlp_builder_copy(builder, &only_scope, sizeof only_scope);
    group.n_scope_spans = 1;
    void *only_group = otlp_builder_copy(builder, &group, sizeof group);

    Otlp__TraceRequest request = OTLP__TRACE_REQUEST__INIT;
    request.resource_spans = otlp_builder_copy(builder, &only_group, sizeof only_group);
    request.n_resource_spans = 1;
    return otlp_builder_copy(builder, &request, sizeof request);
}

const ProtobufCMessage *otlp_spans_build(struct otlp_builder *builder, Otlp__Resource *resource,
                                         const struct span_record **next, size_t count)
{
    Otlp__Span **spans = otlp_builder_pointers(builder, count);
    for (size_t i = 0; i < count; i++, *next = (*next)->next) {
        if (spans != NULL) {
            spans[i] = build_span(builder, *next);
        }
    }
    return wrap(builder, resource, spans, count);
}

static size_t count_items(const ProtobufCMessage *message)
{
    const Otlp__TraceRequest *request = (const Otlp__TraceRequest *)message;
    return request->n_resource_spans == 1 && request->resource_spans[0]->n_scope_spans == 1
               ? request->resource_spans[0]->scope_spans[0]->n_spans
               : 0;
}

static const ProtobufCMessage *slice(struct otlp_builder *builder, const ProtobufCMessage *request,
                                     size_t first, size_t count)
{
    const Otlp__ResourceSpans *group = ((const Otlp__TraceRequest *)request)->resource_spans[0];
    return wrap(builder, group->resource, group->scope_spans[0]->spans + first, count);
}

const struct otlp_codec otlp_spans_codec = {
    .items = "spans",
    .request = &otlp__trace_request__descriptor,
    .count = count_items,
    .slice = slice,
};
