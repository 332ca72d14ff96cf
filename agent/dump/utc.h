/* utc.h: times as people type them. */
#ifndef DUMP_UTC_H
#define DUMP_UTC_H

#include <stdbool.h>
#include <stdint.h>

/* Reads 2024-01-31T22:07:27.5Z. The T may be a space, and the Z, the fraction, the seconds or the
 * whole time of day may be left out. */
bool utc_parse(const char *text, int64_t *unix_ns);

#endif
