/* layout.h: what every source of schemas does to its fields, so that one description means the
 * same whichever source it came from, and none can lead a walk astray. */
#ifndef SCHEMA_LAYOUT_H
#define SCHEMA_LAYOUT_H

#include "base/arena.h"
#include "base/error.h"
#include "schema/schema.h"

/* The TDH_INTYPE numbers of data whose length in bytes is in a u16 before it. */
enum { IN_COUNTED_UTF16 = 22, IN_COUNTED_ANSI = 23, IN_COUNTED_BINARY = 25 };

/* The top-level fields come first. */
struct layout {
    struct schema_field *fields;
    size_t top_count;
    size_t count; /* At most SCHEMA_MAX_FIELDS. */
};

/* Sets the in-type from a TDH_INTYPE number, and the length where that type implies one. */
void layout_set_in_type(struct schema_field *field, unsigned windows_type);

/* Derives the types that rules see, and checks that structs form a tree of bounded depth and that
 * each length or count names an integer that has been read by then. */
bool layout_finish(const struct layout *layout, struct error *err);

/* Copies untrusted 8-bit text as valid UTF-8 of at most SCHEMA_MAX_NAME_BYTES. Returns NULL when
 * memory runs out. */
const char *layout_copy_name(struct arena *arena, const uint8_t *bytes, size_t length);

#endif
