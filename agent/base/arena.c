#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arena_testing.h"
#include "base/mem.h"

enum { ALIGNMENT = 8, MIN_BLOCK_BYTES = 512, MAX_BLOCK_BYTES = 64 * 1024 };

struct arena_block {
    struct arena_block *next;
};

static bool is_isolating;

void arena_isolate(bool is_on)
{
    is_isolating = is_on;
}

static char *add_block(struct arena *arena, size_t bytes)
{
    struct arena_block *block = mem_zalloc(ALIGNMENT + bytes);
    if (block == NULL) {
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    arena->bytes += bytes;
    return (char *)block + ALIGNMENT;
}

/* Blocks double in size, so that a small arena stays small. */
static bool make_room(struct arena *arena, size_t size)
{
    size_t bytes = arena->bytes < MAX_BLOCK_BYTES ? arena->bytes : MAX_BLOCK_BYTES;
    bytes = bytes < MIN_BLOCK_BYTES ? MIN_BLOCK_BYTES : bytes;
    bytes = bytes < size ? size : bytes;
    char *room = add_block(arena, bytes);
    if (room != NULL) {
        arena->next = room;
        arena->left = bytes;
    }
    return room != NULL;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 4) {
        return NULL;
    }
    if (is_isolating) {
        return add_block(arena, size);
    }
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if ((arena->next == NULL || size > arena->left) && !make_room(arena, size)) {
        return NULL;
    }
    void *taken = arena->next;
    arena->next += size;
    arena->left -= size;
    return taken;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    return size != 0 && count > SIZE_MAX / size ? NULL : arena_alloc(arena, count * size);
}

char *arena_copy(struct arena *arena, const void *bytes, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    if (copy != NULL && length > 0) {
        memcpy(copy, bytes, length);
    }
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

void arena_deinit(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks; block != NULL;) {
        struct arena_block *next = block->next;
        mem_free(block);
        block = next;
    }
    *arena = (struct arena){0};
}
