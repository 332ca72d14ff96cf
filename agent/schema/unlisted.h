/* unlisted.h: the events that any provider may write although no manifest lists them. */
#ifndef SCHEMA_UNLISTED_H
#define SCHEMA_UNLISTED_H

#include "schema/schema.h"

/* The schema of a plain string, as EventWriteString logs it, or of a chunk of an EventSource
 * manifest. It names no provider. NULL for any other event. */
const struct schema *unlisted_find(const struct event *event);

#endif
