/* writer.h: turns events into the text of one of the formats of `dump`. One thread per writer. */
#ifndef DUMP_WRITER_H
#define DUMP_WRITER_H

#include "base/timestamp.h"
#include "event/stack_join.h"
#include "schema/decoder.h"

struct record {
    const struct event *event;
    const struct schema *schema; /* NULL if there is none, */
    const char *provider;        /* and likewise. */
    const struct stack *stack;
};

enum {
    WRITER_CACHED_KINDS = 512,
    WRITER_CACHED_NAMES = 4096,
    WRITER_MAX_CELL_BYTES = 32000,
    WRITER_MAX_EVENT_BYTES = 8 * 1024 * 1024,
};

struct writer;

/* Appends to `out` what a format says of an event's kind. It reads only what is in a kind_key. */
typedef void kind_printer(struct writer *writer, const struct record *record);

struct kind_key {
    kind_printer *print;
    const struct schema *schema;
    const char *provider;
    struct guid guid;
    uint64_t keywords;
    uint16_t id;
    uint16_t version;
    uint8_t opcode;
    uint8_t level;
    uint16_t kind; /* As wide as leaves no padding. */
};

_Static_assert(sizeof(struct kind_key) == offsetof(struct kind_key, kind) + sizeof(uint16_t),
               "keys are compared as bytes");

/* Ready for use when zeroed, and too large for a stack. It must not outlive the catalog. */
struct writer {
    struct buffer out;  /* The caller empties it, and checks it for failure. */
    uint64_t cut_cells; /* Of CSV, at WRITER_MAX_CELL_BYTES. */

    bool has_overflowed;
    struct buffer message;
    struct buffer cell;
    struct decoder decoder;
    int64_t second;                 /* Since 1970; 0 until the first event. */
    char time[TIMESTAMP_TEXT_SIZE]; /* A time within it. */
    struct cached_kind {
        struct kind_key key;
        size_t length;
        char text[256];
    } kinds[WRITER_CACHED_KINDS];
    struct cached_name {
        const struct schema_field *field;
        size_t namesakes;  /* Earlier members of the same struct that have its name. */
        size_t key_length; /* Of its JSON key with the colon; 0 unless that is in `key`. */
        char key[40];
    } names[WRITER_CACHED_NAMES];
};

struct format {
    const char *head;
    const char *tail;
    /* Appends to the writer's `out`. */
    enum decoder_fit (*write)(struct writer *writer, const struct record *record);
};

extern const struct format text_format;
extern const struct format json_format;
extern const struct format csv_format;
extern const struct format xml_format;

void writer_deinit(struct writer *writer);

/* Appends an event to `out`. One whose text would take more than WRITER_MAX_EVENT_BYTES is written
 * as if it had no schema. */
enum decoder_fit writer_add(struct writer *writer, const struct format *format,
                            const struct record *record);

/* For the formats. */

/* Ask before writing a field's name to `out`. A name is repeated for each element of an array, so
 * text can outgrow its payload by far. */
static inline bool writer_has_room(struct writer *writer, const struct buffer *out)
{
    writer->has_overflowed |= out->length > WRITER_MAX_EVENT_BYTES;
    return !writer->has_overflowed;
}

/* Appends the event's time to `out`. */
void writer_put_time(struct writer *writer, const struct event *event);

/* Runs `print`, or repeats what it gave for an earlier event of the kind. */
void writer_put_kind(struct writer *writer, const struct record *record, kind_printer *print);

/* Like decoder_walk, but the record need not have a schema. */
struct decoder_result writer_walk(struct writer *writer, const struct record *record,
                                  const struct decoder_visitor *visitor, void *context);

/* A STR that lasts until the next call, or null if the event has no message. */
struct value writer_message(struct writer *writer, const struct record *record);

/* Each returns NULL if the event has none. */
const char *record_name(const struct record *record);
const struct guid *record_activity(const struct record *record);
const struct guid *record_related(const struct record *record);

#endif
