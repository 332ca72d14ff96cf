/* output.h: writes a command's result. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "base/buffer.h"
#include "base/error.h"

/* `path` is NULL, or "-", for standard output. */
bool output_is_terminal(const char *path);

/* Releases `text`. A reader that has gone away, as `head` does, is no failure. */
bool output_write(const char *path, struct buffer *text, struct error *err);

/* A result that is written piece by piece. */
struct output {
    const char *path; /* NULL for standard output. */
    int descriptor;
    bool is_abandoned; /* The reader has gone away, so there is no point in going on. */
};

/* Borrows `path`, and empties the file. */
bool output_open(struct output *output, const char *path, struct error *err);

/* Writes `text` and empties it. */
bool output_flush(struct output *output, struct buffer *text, struct error *err);

/* Accepts a zeroed one. */
void output_close(struct output *output);

#endif
