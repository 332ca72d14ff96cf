/* encoder.h: the reverse of a walk: lays out the fields that a test names as a payload. */
#ifndef PACKTEST_ENCODER_H
#define PACKTEST_ENCODER_H

#include "base/buffer.h"
#include "base/node.h"
#include "schema/schema.h"

enum { ENCODER_MAX_BYTES = UINT16_MAX };

/* Whether a key of a test's event names a field, and not the event or a part of its header. */
bool encoder_is_field_key(const char *key);

/* The key of the first field of the map `node`, or NULL. */
const struct node *encoder_first_field(const struct node *node);

/* Appends the payload for the map `event`. Lengths and counts that it omits are filled in. For a
 * schema that was made from the event, a key may end in ":TYPE". */
bool encoder_append(struct buffer *out, const struct schema *schema, uint8_t pointer_size,
                    const struct node *event, struct error *err);

#endif
