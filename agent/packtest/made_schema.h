/* made_schema.h: the provider and layout of a made-up event. Where no schema is known, the fields
 * that the test gives make one. */
#ifndef PACKTEST_MADE_SCHEMA_H
#define PACKTEST_MADE_SCHEMA_H

#include "base/buffer.h"
#include "rules/program.h"
#include "schema/catalog.h"

struct made_scene {
    const struct ruleset *set; /* Aliases are those of its first pack. */
    struct catalog *catalog;
    struct arena *arena; /* For schemas, which have to outlive the engine. */
};

/* `node` is a map. For a TraceLogging event, it fills the empty `metadata`. For another whose
 * layout it makes, it calls catalog_assume, which the caller undoes after the event. */
const struct schema *made_schema_find(const struct node *node, const struct made_scene *scene,
                                      struct buffer *metadata, struct error *err);

#endif
