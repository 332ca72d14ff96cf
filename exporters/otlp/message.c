#include "exporters/otlp/message.h"

#include <string.h>

#include "base/version.h"

static void *allocate(struct otlp_builder *builder, size_t count, size_t size)
{
    void *block = builder->failed ? NULL : arena_array(&builder->arena, count, size);
    builder->failed = block == NULL;
    return block;
}

void *otlp_builder_copy(struct otlp_builder *builder, const void *bytes, size_t size)
{
    void *copy = allocate(builder, 1, size);
    return copy == NULL ? NULL : memcpy(copy, bytes, size);
}

void *otlp_builder_pointers(struct otlp_builder *builder, size_t count)
{
    return allocate(builder, count, sizeof(void *));
}

Otlp__AnyValue *otlp_builder_value(struct otlp_builder *builder, struct value value)
{
    Otlp__AnyValue any = OTLP__ANY_VALUE__INIT;
    if (value.type == VALUE_BOOL) {
        any.value_case = OTLP__ANY_VALUE__VALUE_BOOL_VALUE;
        any.bool_value = value.u != 0;
    } else if (value.type == VALUE_INT) {
        any.value_case = OTLP__ANY_VALUE__VALUE_INT_VALUE;
        any.int_value = value.i;
    } else if (value.type == VALUE_FLOAT) {
        any.value_case = OTLP__ANY_VALUE__VALUE_DOUBLE_VALUE;
        any.double_value = value.f;
    } else {
        any.value_case = OTLP__ANY_VALUE__VALUE_STRING_VALUE;
        any.string_value = (char *)value.text;
    }
    return otlp_builder_copy(builder, &any, sizeof any);
}

Otlp__KeyValue **otlp_builder_attributes(struct otlp_builder *builder,
                                         const struct attribute *attributes, size_t count)
{
    Otlp__KeyValue **pairs = otlp_builder_pointers(builder, count);
    for (size_t i = 0; pairs != NULL && i < count; i++) {
        Otlp__KeyValue pair = OTLP__KEY_VALUE__INIT;
        pair.key = (char *)attributes[i].key;
        pair.value = otlp_builder_value(builder, attributes[i].value);
        pairs[i] = otlp_builder_copy(builder, &pair, sizeof pair);
    }
    return pairs;
}

Otlp__Scope *otlp_builder_scope(struct otlp_builder *builder)
{
    Otlp__Scope scope = OTLP__SCOPE__INIT;
    scope.name = (char *)"etwmeter";
    scope.version = (char *)ETWMETER_VERSION;
    return otlp_builder_copy(builder, &scope, sizeof scope);
}

Otlp__Resource *otlp_builder_resource(struct otlp_builder *builder,
                                      const struct attribute *attributes, size_t count)
{
    const struct attribute *copies = attribute_copy_all(&builder->arena, attributes, &count);
    if (copies == NULL) {
        builder->failed = true;
        return NULL;
    }
    Otlp__Resource resource = OTLP__RESOURCE__INIT;
    resource.attributes = otlp_builder_attributes(builder, copies, count);
    resource.n_attributes = count;
    return otlp_builder_copy(builder, &resource, sizeof resource);
}

ProtobufCBinaryData otlp_id(const uint8_t *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] != 0) {
            return (ProtobufCBinaryData){length, (uint8_t *)bytes};
        }
    }
    return (ProtobufCBinaryData){0};
}

struct allowance {
    struct otlp_builder *builder;
    size_t max_bytes;
};

static void *allocate_within(void *context, size_t size)
{
    const struct allowance *allowance = context;
    bool fits = size <= allowance->max_bytes &&
                allowance->builder->arena.bytes <= allowance->max_bytes - size;
    return fits ? allocate(allowance->builder, 1, size) : NULL;
}

static void leave_to_arena(void *context, void *block)
{
    (void)context;
    (void)block;
}

void *otlp_builder_unpack(struct otlp_builder *builder, const ProtobufCMessageDescriptor *type,
                          const void *bytes, size_t length, size_t max_bytes)
{
    struct allowance allowance = {builder, max_bytes};
    ProtobufCAllocator allocator = {allocate_within, leave_to_arena, &allowance};
    return protobuf_c_message_unpack(type, &allocator, length, bytes);
}

void otlp_builder_deinit(struct otlp_builder *builder)
{
    arena_deinit(&builder->arena);
    builder->failed = false;
}
