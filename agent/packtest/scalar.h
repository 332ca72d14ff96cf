/* scalar.h: one value of a test, as the bytes that a provider would write for it. */
#ifndef PACKTEST_SCALAR_H
#define PACKTEST_SCALAR_H

#include "base/buffer.h"
#include "base/node.h"
#include "schema/schema.h"

/* The clock of made-up events: 10 MHz, with stamp 0 at the start of 2024. */
extern const struct event_clock scalar_clock;

enum { SCALAR_NS_PER_TICK = 100 };

/* Appends one element of a field that is no struct, without a length or terminator. A NULL `node`
 * gives the value of an omitted field. */
bool scalar_append(struct buffer *out, const struct schema_field *field, uint8_t pointer_size,
                   const struct node *node, struct error *err);

/* The low `size` bytes of a number, little-endian. Any beyond 8 are zero. */
void scalar_append_bits(struct buffer *out, uint64_t bits, size_t size);

/* Overwrites bytes that were appended before. */
void scalar_patch_bits(struct buffer *out, size_t offset, uint64_t bits, size_t size);

/* Takes a GUID, or a number that stands for its last group. */
bool scalar_read_guid(const struct node *node, struct guid *guid, struct error *err);

#endif
