/* quantity.h: numbers as people write them: 12, 0x1F, 1.5, 1e-3, 5ms, 4KiB. */
#ifndef BASE_QUANTITY_H
#define BASE_QUANTITY_H

#include "base/value.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

/* Reads a quantity from the start of `text` as an INT (sizes in bytes too), FLOAT or DUR. Returns
 * where it ends, or NULL if there is none, its unit is unknown or it is out of range. */
const char *quantity_scan(const char *text, struct value *value);

/* The same for a whole text, which may start with a minus sign. */
bool quantity_parse(const char *text, struct value *value);

#endif
