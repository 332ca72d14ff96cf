/* top.h: picks the heaviest values of a label. The chosen ones are weighed exactly, and their
 * challengers by a Space-Saving sketch. */
#ifndef AGGREGATE_TOP_H
#define AGGREGATE_TOP_H

#include "base/value.h"

enum { TOP_MAX_PLACES = 1000 };

struct top;

struct top *top_create(size_t places);
void top_destroy(struct top *top);

/* Adds to a value's weight, and returns whether it has a place. Free places fill at once. */
bool top_offer(struct top *top, struct value value, double weight);

bool top_has_place(const struct top *top, struct value value);

/* Gives the places to the heaviest values, and halves all weights so that the past fades. */
void top_rerank(struct top *top);

void top_clear(struct top *top);

#endif
