#include "cli/grid.h"

#include <assert.h>
#include <string.h>

#include "base/text.h"
#include "base/utf.h"
#include "base/value.h"

enum { MAX_CELL_BYTES = 72, LEFT = '<', RIGHT = '>', ROW_END = '\n' };

static void add(struct grid *grid, char alignment, const char *text)
{
    assert(grid->column < GRID_MAX_COLUMNS);
    char cell[MAX_CELL_BYTES + sizeof "..."];
    size_t length = strlen(text);
    size_t kept = utf8_cut(text, length, MAX_CELL_BYTES);
    (void)snprintf(cell, sizeof cell, "%.*s%s", (int)kept, text, kept < length ? "..." : "");
    text_make_printable(cell);
    size_t width = utf8_count_characters(cell, strlen(cell));
    size_t *widest = &grid->widths[grid->column++];
    *widest = width > *widest ? width : *widest;
    buffer_append_char(&grid->cells, alignment);
    buffer_append(&grid->cells, cell, strlen(cell) + 1);
}

void grid_add_text(struct grid *grid, const char *text)
{
    add(grid, LEFT, text);
}

void grid_add_figure(struct grid *grid, const char *text)
{
    add(grid, RIGHT, text);
}

char *grid_format_count(uint64_t count, char out[GRID_COUNT_SIZE])
{
    char digits[VALUE_TEXT_SIZE];
    size_t length = 0;
    for (size_t left = value_to_text(value_uint(count), digits).length, i = 0; left > 0; i++) {
        out[length++] = digits[i];
        if (--left > 0 && left % 3 == 0) {
            out[length++] = ',';
        }
    }
    out[length] = '\0';
    return out;
}

void grid_add_count(struct grid *grid, uint64_t count)
{
    char text[GRID_COUNT_SIZE];
    add(grid, RIGHT, grid_format_count(count, text));
}

void grid_end_row(struct grid *grid)
{
    buffer_append(&grid->cells, (char[]){ROW_END, '\0'}, 2);
    grid->column = 0;
}

void grid_write(struct grid *grid, struct buffer *out)
{
    out->failed |= grid->cells.failed;
    size_t column = 0;
    size_t owed = 0; /* Spaces that are written only if more text follows on the line. */
    for (size_t at = 0; !out->failed && at < grid->cells.length;) {
        char alignment = grid->cells.data[at];
        const char *text = grid->cells.data + at + 1;
        at += strlen(text) + 2;
        if (alignment == ROW_END) {
            buffer_append_char(out, '\n');
            column = 0;
            owed = 0;
            continue;
        }
        size_t padding = grid->widths[column++] - utf8_count_characters(text, strlen(text));
        owed += 2 + (alignment == RIGHT ? padding : 0);
        if (*text != '\0') {
            buffer_printf(out, "%*s%s", (int)owed, "", text);
            owed = 0;
        }
        owed += alignment == LEFT ? padding : 0;
    }
    buffer_deinit(&grid->cells);
    *grid = (struct grid){0};
}

void grid_append_printable(struct buffer *out, const char *text)
{
    size_t start = out->length;
    buffer_append_text(out, text);
    if (!out->failed && out->length > start) {
        text_make_printable(out->data + start);
    }
}
