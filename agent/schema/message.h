/* message.h: the sentence that a manifest or a .tmf file gives for an event. */
#ifndef SCHEMA_MESSAGE_H
#define SCHEMA_MESSAGE_H

#include "schema/decoder.h"

enum { MESSAGE_MAX_BYTES = 256 * 1024 };

/* Appends the schema's message, if it has one, with the event's fields and their maps filled in. An
 * insert whose field is missing stays as it is written. The text is valid UTF-8 of at most
 * MESSAGE_MAX_BYTES, and may hold line breaks and other control characters. */
void message_render(struct decoder *decoder, const struct schema *schema, const struct event *event,
                    struct buffer *out);

#endif
