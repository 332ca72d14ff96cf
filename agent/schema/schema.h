/* schema.h: the layout of one kind of event, whichever way it became known. A schema lives as
 * long as its catalog and never changes, but a map from a trace may get its entries later. All text
 * is valid UTF-8, and untrusted. */
#ifndef SCHEMA_SCHEMA_H
#define SCHEMA_SCHEMA_H

#include "base/value.h"
#include "event/event.h"

enum {
    SCHEMA_MAX_FIELDS = 1024, /* Members of structs included. */
    SCHEMA_MAX_DEPTH = 16,    /* Structs within structs. */
    SCHEMA_MAX_NAME_BYTES = 512,
    SCHEMA_MAX_MESSAGE_BYTES = 8192,
};

/* How a field is stored. Up to FIELD_IN_HEX64 the numbers are those of Windows. */
enum field_in_type {
    FIELD_IN_UNKNOWN, /* Neither this field nor a later one can be found. */
    FIELD_IN_UTF16,
    FIELD_IN_ANSI,
    FIELD_IN_INT8,
    FIELD_IN_UINT8,
    FIELD_IN_INT16,
    FIELD_IN_UINT16,
    FIELD_IN_INT32,
    FIELD_IN_UINT32,
    FIELD_IN_INT64,
    FIELD_IN_UINT64,
    FIELD_IN_FLOAT,
    FIELD_IN_DOUBLE,
    FIELD_IN_BOOL32,
    FIELD_IN_BINARY,
    FIELD_IN_GUID,
    FIELD_IN_POINTER,
    FIELD_IN_FILETIME,
    FIELD_IN_SYSTEMTIME,
    FIELD_IN_SID,
    FIELD_IN_HEX32,
    FIELD_IN_HEX64,
    FIELD_IN_TOKEN_SID, /* A TOKEN_USER and then a SID, or four zero bytes. */
    FIELD_IN_STRUCT,
};

/* What a field means. The numbers are those of Windows, which has more than are named here. */
enum field_out_type {
    FIELD_OUT_DEFAULT = 0,
    FIELD_OUT_STRING = 1,
    FIELD_OUT_DATETIME = 2,
    FIELD_OUT_BOOLEAN = 13,
    FIELD_OUT_HEX_BINARY = 15,
    FIELD_OUT_HEX8 = 16,
    FIELD_OUT_HEX64 = 19,
    FIELD_OUT_PORT = 22,
    FIELD_OUT_IPV4 = 23,
    FIELD_OUT_IPV6 = 24,
    FIELD_OUT_SOCKADDR = 25,
    FIELD_OUT_ERROR_CODE = 29,
    FIELD_OUT_NTSTATUS = 31,
    FIELD_OUT_HRESULT = 32,
    FIELD_OUT_CODE_POINTER = 37,
};

/* Where a length or a count comes from. */
enum extent_kind {
    EXTENT_NONE,     /* A length follows from the type or a terminator; a field is no array. */
    EXTENT_FIXED,    /* It is `value`. */
    EXTENT_FIELD,    /* It is in the earlier field whose index is `value`. */
    EXTENT_PREFIX,   /* It is in a u16 before the data. */
    EXTENT_REST,     /* As much as the payload holds. */
    EXTENT_BYTES,    /* For lengths only: a u16 before the data counts its bytes, */
    EXTENT_BYTES_BE, /* or a big-endian u16, */
    EXTENT_BYTES_32, /* or a u32. */
};

struct extent {
    uint8_t kind; /* An enum extent_kind. */
    uint16_t value;
};

enum schema_term_kind {
    SCHEMA_TERM_KEYWORD,
    SCHEMA_TERM_LEVEL,
    SCHEMA_TERM_TASK,
    SCHEMA_TERM_OPCODE,
    SCHEMA_TERM_CHANNEL,
};

/* A number that has a name: an entry of a map, a keyword, a level. */
struct schema_term {
    uint64_t value;
    const char *name;
};

struct schema_map {
    const struct schema_term *entries; /* In order of value. */
    size_t count;
    bool is_bits; /* Each entry is a mask, and several may apply. */
};

struct schema_field {
    const char *name;
    const struct schema_map *map; /* NULL if it has none. */
    struct extent length;  /* Of one element: in UTF-16 units for such text, else in bytes. */
    struct extent count;   /* Elements of an array. */
    uint16_t first_member; /* A struct's members are a run of the schema's fields. */
    uint16_t member_count;
    uint8_t in_type;      /* An enum field_in_type. */
    uint8_t out_type;     /* An enum field_out_type. */
    uint8_t value_type;   /* What schema_field_type returns. */
    uint8_t element_type; /* The same for one element of an array. */
    bool is_extent;       /* It holds the length or count of a later field. */
    bool is_optional;     /* An undamaged payload may end before it. */
};

enum schema_source {
    SCHEMA_SOURCE_BUILTIN,
    SCHEMA_SOURCE_MANIFEST,
    SCHEMA_SOURCE_HOST,
    SCHEMA_SOURCE_EMBEDDED,
    SCHEMA_SOURCE_EVENT_SOURCE,
    SCHEMA_SOURCE_TRACELOGGING,
    SCHEMA_SOURCE_TMF,
};

struct schema {
    struct guid provider;
    const char *name; /* The event's, or "". */
    uint16_t id;      /* The opcode of a classic event; unused for TraceLogging. */
    uint16_t version;
    uint8_t kind; /* An enum event_kind. */
    uint8_t level;
    uint8_t opcode;
    bool layout_unknown; /* A manifest gave no template: the event may have any fields. */
    uint64_t keywords;   /* For a kernel class, the flag that enables the event. */
    const struct schema_field *fields; /* The top-level ones come first. */
    size_t top_count;

    uint16_t task;
    uint8_t channel;
    uint8_t source; /* An enum schema_source. */
    /* Each is NULL if the source gives none. They are for people, and may be localised. */
    const char *message; /* With inserts such as %1, which message_render fills. */
    const char *task_name;
    const char *opcode_name;
    const char *level_name;
    const char *channel_name;
    const struct schema_term *keyword_names; /* A value is 0 where the source does not tell it. */
    size_t keyword_count;

    const struct schema *replaced; /* What an earlier file said of the same event, or NULL. */
};

/* "built-in", "manifest", "host", "embedded", "eventsource", "tracelogging" or "tmf". */
const char *schema_source_name(enum schema_source source);

/* The index of a top-level field, by exact name, or -1. */
int schema_find_field(const struct schema *schema, const char *name);

/* The type that rules see, or VALUE_NULL for a field that they cannot read (an array, a struct,
 * opaque bytes). */
enum value_type schema_field_type(const struct schema_field *field);

#endif
