/* arena.h: many small allocations that are released together. A zeroed arena is ready for use. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t bytes; /* Taken from `mem` so far. */
};

/* Zeroed and aligned to 8 bytes. Each returns NULL only when memory runs out. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_array(struct arena *arena, size_t count, size_t size);

/* The copy is followed by a NUL. */
char *arena_copy(struct arena *arena, const void *bytes, size_t length);
char *arena_strdup(struct arena *arena, const char *text);

/* Releases everything and leaves the arena ready for use. */
void arena_deinit(struct arena *arena);

#endif
