#include "schema/inheritance.h"

#include "schema/catalog_state.h"

void inheritance_move_learnt(struct catalog *catalog, struct catalog *old)
{
    struct learnt empty = catalog->learnt;
    catalog->learnt = old->learnt;
    catalog->learnt.embedded.context = &catalog->learnt.maps;
    catalog->learnt.generation += empty.generation;
    old->learnt = empty;
}
