/* grid.h: text in aligned columns, for people. A zeroed grid is empty. */
#ifndef CLI_GRID_H
#define CLI_GRID_H

#include <stdint.h>

#include "base/buffer.h"

enum { GRID_MAX_COLUMNS = 24, GRID_COUNT_SIZE = 27 };

struct grid {
    struct buffer cells; /* Each is a byte for its alignment, its text and a NUL. */
    size_t widths[GRID_MAX_COLUMNS];
    size_t column;
};

/* Control characters are replaced, and very long text is cut. */
void grid_add_text(struct grid *grid, const char *text);

/* The same, aligned to the right. */
void grid_add_figure(struct grid *grid, const char *text);

/* With separators between the thousands. */
void grid_add_count(struct grid *grid, uint64_t count);

/* The same as text. Returns `out`. */
char *grid_format_count(uint64_t count, char out[GRID_COUNT_SIZE]);

void grid_end_row(struct grid *grid);

/* Appends the rows, indented, and empties the grid. */
void grid_write(struct grid *grid, struct buffer *out);

/* For untrusted text outside a grid: control characters are replaced, and nothing is cut. */
void grid_append_printable(struct buffer *out, const char *text);

#endif
