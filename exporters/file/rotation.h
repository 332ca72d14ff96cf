/* rotation.h: a file of JSON lines that moves to PATH.1, PATH.2 and so on when it is full. The
 * calls block. The file is open only during one, so others may move or delete it in between. */
#ifndef EXPORTERS_FILE_ROTATION_H
#define EXPORTERS_FILE_ROTATION_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct rotation {
    const char *path;
    uint64_t max_bytes; /* Of each file. */
    unsigned keep;      /* Full files; at least 1. */
};

/* Makes the file and its folder if need be, and refuses a file that does not hold JSON lines. */
bool rotation_prepare(const char *path, struct error *err);

/* Whether that would succeed, as far as it shows without making anything. */
bool rotation_check(const char *path, struct error *err);

/* Appends one or more whole lines. One above `max_bytes` gets a file to itself. Returns how many
 * bytes it wrote, which end a line. If they are fewer than `length`, it fills `err`. */
size_t rotation_append(const struct rotation *rotation, const char *lines, size_t length,
                       struct error *err);

#endif
