/* extended.h: an event's extended data, as if it were fields. */
#ifndef DUMP_EXTENDED_H
#define DUMP_EXTENDED_H

#include "schema/decoder.h"

/* Leaves out what a record shows elsewhere (the related activity, frames, names and layouts), and
 * items that are unknown, too short or repeated. */
void extended_walk(const struct event *event, const struct decoder_visitor *visitor, void *context);

#endif
