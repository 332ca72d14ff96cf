/* error.h: a failure and its causes. It lives on the caller's stack, so reporting never
 * allocates. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

enum error_kind {
    ERROR_KIND_NONE,
    ERROR_KIND_IO,      /* The system refused: a file, a socket, a thread. */
    ERROR_KIND_MEMORY,  /* The memory limit or the system's memory was reached. */
    ERROR_KIND_CORRUPT, /* Recorded or received data is not what it should be. */
    ERROR_KIND_USAGE,   /* A flag, pack, manifest or configuration is wrong. */
};

/* Where in a YAML file a mistake stands; see node.h. All zero for any other error. */
struct error_place {
    uint16_t file_length;   /* The message starts with the file's name, */
    uint16_t prefix_length; /* and the cause follows after this many bytes. */
    uint32_t line;
    uint32_t column;
    bool is_sequel;    /* It only follows from a mistake that has been reported. */
    char excerpt[288]; /* Two whole lines, the file's and a caret, or nothing. */
};

struct error {
    enum error_kind kind;
    char message[768];
    struct error_place place;
};

/* Each returns false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *err, enum error_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_setv(struct error *err, enum error_kind kind, const char *format, va_list args)
    PRINTF_LIKE(3, 0);
bool error_no_memory(struct error *err);

/* Puts context and ": " in front of the message, and keeps the kind. */
bool error_wrap(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds to the end of the message. */
bool error_append(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
