/* output.h: writes a command's result. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "base/buffer.h"
#include "base/error.h"

/* `path` is NULL, or "-", for standard output. */
bool output_is_terminal(const char *path);

/* Releases `text`. A reader that has gone away, as `head` does, is no failure. */
bool output_write(const char *path, struct buffer *text, struct error *err);

#endif
