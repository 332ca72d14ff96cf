/* inheritance.h: what a catalog hands on to the one that replaces it. */
#ifndef SCHEMA_INHERITANCE_H
#define SCHEMA_INHERITANCE_H

#include "schema/catalog.h"

/* Moves the schemas that events have taught, which those events will not tell again. `catalog` has
 * seen no event, and `old` can only be destroyed afterwards. */
void inheritance_move_learnt(struct catalog *catalog, struct catalog *old);

#endif
