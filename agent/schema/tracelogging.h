/* tracelogging.h: schemas from the metadata that each TraceLogging event carries. */
#ifndef SCHEMA_TRACELOGGING_H
#define SCHEMA_TRACELOGGING_H

#include "base/arena.h"
#include "base/error.h"
#include "schema/schema.h"

/* Sets the schema's name and fields, which live in `arena`. */
bool tracelogging_parse(struct arena *arena, struct cursor metadata, struct schema *schema,
                        struct error *err);

/* Finds the provider's name, unchecked and without its terminator, in its traits. */
bool tracelogging_provider_name(struct cursor traits, struct cursor *name);

#endif
