/* schema.h: the layout of one kind of event, whichever way it became known. A schema never
 * changes, and lives as long as its catalog. */
#ifndef SCHEMA_SCHEMA_H
#define SCHEMA_SCHEMA_H

#include "base/value.h"
#include "event/event.h"

struct schema_field {
    const char *name;
};

struct schema {
    struct guid provider;
    const char *name; /* The event's, or "". */
    uint16_t id;      /* The opcode of a classic event; unused for TraceLogging. */
    uint16_t version;
    uint8_t kind; /* An enum event_kind. */
    uint8_t level;
    uint8_t opcode;
    uint64_t keywords;
    const struct schema_field *fields; /* The top-level ones come first. */
    size_t top_count;
};

/* The index of a top-level field, by exact name, or -1. */
int schema_find_field(const struct schema *schema, const char *name);

/* The type that rules see, or VALUE_NULL for a field that they cannot read (an array, a struct,
 * opaque bytes). */
enum value_type schema_field_type(const struct schema_field *field);

#endif
