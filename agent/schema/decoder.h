/* decoder.h: every field of an event, for showing it. It never allocates, and its time is linear in
 * the size of the payload. */
#ifndef SCHEMA_DECODER_H
#define SCHEMA_DECODER_H

#include "base/buffer.h"
#include "base/utf.h"
#include "schema/schema.h"

enum decoded_form {
    DECODED_PLAIN, /* `value` as it is. Null means "none", as for an unset FILETIME. */
    DECODED_HEX,   /* An INT that reads best in hex. It is never negative. */
    DECODED_BYTES, /* `value` is null, and `raw` is all there is to show. */
};

/* A field that is no array or struct, or one element of an array. It lasts for the call. */
struct decoded {
    const struct schema_field *field;
    struct value value;
    struct value mapped; /* The STR that the field's map gives, or null. Bits are joined by '|'. */
    struct cursor raw;   /* Without any count before it or terminator after it. */
    enum decoded_form form;
};

/* Each begin gets its end, also in a bad payload. The elements of an array come between
 * begin_array and end_array, as scalars or structs with the array's own `field`; an array never
 * holds an array directly. All five are required. */
struct decoder_visitor {
    void (*scalar)(void *context, const struct decoded *decoded);
    void (*begin_struct)(void *context, const struct schema_field *field);
    void (*end_struct)(void *context, const struct schema_field *field);
    void (*begin_array)(void *context, const struct schema_field *field);
    void (*end_array)(void *context, const struct schema_field *field);
};

/* From worst to best. */
enum decoder_fit {
    DECODER_FIT_NONE,  /* A field is missing, or the layout is unknown and there is a payload. */
    DECODER_FIT_START, /* All fields are there, and more bytes follow. */
    DECODER_FIT_WHOLE,
};

struct decoder_result {
    enum decoder_fit fit; /* An event counts as decoded unless this is DECODER_FIT_NONE. */
    const struct schema_field *missing; /* The first field that was not found, or NULL. */
    struct cursor rest;                 /* The end of the payload that no reported field covers. */
};

/* Room for the text of one value. It needs no setting up, and is too large for a stack. */
struct decoder {
    char text[UTF8_MAX_GROWTH * UINT16_MAX];
    char mapped[2 * SCHEMA_MAX_NAME_BYTES];
};

/* Reports the fields in order, up to the first that cannot be located. One whose bytes make no
 * value, such as an address of an unknown family, comes as DECODED_BYTES and ends nothing. */
struct decoder_result decoder_walk(struct decoder *decoder, const struct schema *schema,
                                   const struct event *event, const struct decoder_visitor *visitor,
                                   void *context);

/* Reports only the field at which a walk stands. */
struct walk;
void decoder_walk_field(struct decoder *decoder, struct walk *walk, size_t index,
                        const struct decoder_visitor *visitor, void *context);

/* What decoder_walk would find, at a fraction of the cost. `schema` may be NULL. */
enum decoder_fit decoder_fit(const struct schema *schema, const struct event *event);

/* Appends the value without its map: hex as 0x1F, bytes as 0x0A1B, null and no bytes as nothing. */
void decoder_append_text(struct buffer *out, const struct decoded *decoded);

#endif
