/* xpress.h: expands the plain LZ77 format of MS-XCA, which compressed trace buffers use. */
#ifndef ETL_XPRESS_H
#define ETL_XPRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* True if the whole input gave exactly `output_size` bytes. Either way, `*produced` is the length
 * of what could be expanded; the output beyond it is undefined. */
bool xpress_expand(const uint8_t *input, size_t input_size, uint8_t *output, size_t output_size,
                   size_t *produced);

#endif
