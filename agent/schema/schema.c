#include "schema/schema.h"

int schema_find_field(const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->top_count; i++) {
        if (strcmp(schema->fields[i].name, name) == 0) {
            return (int)i;
        }
    }
    return -1;
}

enum value_type schema_field_type(const struct schema_field *field)
{
    return (enum value_type)field->value_type;
}

const char *schema_source_name(enum schema_source source)
{
    static const char *const names[] = {
        [SCHEMA_SOURCE_BUILTIN] = "built-in",
        [SCHEMA_SOURCE_MANIFEST] = "manifest",
        [SCHEMA_SOURCE_HOST] = "host",
        [SCHEMA_SOURCE_EMBEDDED] = "embedded",
        [SCHEMA_SOURCE_EVENT_SOURCE] = "eventsource",
        [SCHEMA_SOURCE_TRACELOGGING] = "tracelogging",
        [SCHEMA_SOURCE_TMF] = "tmf",
    };
    return names[source];
}
