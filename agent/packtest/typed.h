/* typed.h: events with no schema beforehand, whose types the test gives or implies. */
#ifndef PACKTEST_TYPED_H
#define PACKTEST_TYPED_H

#include "base/buffer.h"
#include "base/node.h"

/* Fills the empty `out` with the TraceLogging metadata for the fields of the map `event`. */
bool typed_write_metadata(struct buffer *out, const char *name, const struct node *event,
                          struct error *err);

/* Appends a `$payload`: hex digits, or a list of TYPE: VALUE. */
bool typed_append_payload(struct buffer *out, const struct node *payload, uint8_t pointer_size,
                          struct error *err);

#endif
