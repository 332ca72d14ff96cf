/* embedded.h: data files that the build compiles into the executable. */
#ifndef BASE_EMBEDDED_H
#define BASE_EMBEDDED_H

#include <stddef.h>

struct embedded_file {
    const char *name; /* Without folder or ".yaml". */
    const char *text; /* NUL-ended. */
    size_t length;
};

/* Each list is sorted by name and ends with an entry whose name is NULL. */
extern const struct embedded_file embedded_packs[];
extern const struct embedded_file embedded_schemas[];
extern const struct embedded_file embedded_web[];

#endif
