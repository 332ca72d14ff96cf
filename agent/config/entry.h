/* entry.h: kinds of value that several sections of the configuration have. */
#ifndef CONFIG_ENTRY_H
#define CONFIG_ENTRY_H

#include "base/arena.h"
#include "base/node.h"

enum { CONFIG_MAX_PAIRS = 64 };

struct config_pair {
    const char *name;
    const char *value;
};

/* A path from a flag is the user's as typed; one from the file is relative to the file. */
bool entry_read_path(struct arena *arena, const struct node *node, const char **path,
                     struct error *err);

/* Whoever opens the path later no longer knows where it stood. */
bool entry_check_exists(const struct node *node, const char *path, struct error *err);

bool entry_has_room(const struct node *node, size_t count, size_t max, struct error *err);

/* The values may be secrets, so no error shows one. */
bool entry_read_pairs(const struct node *map, struct config_pair *pairs, size_t *count,
                      struct error *err);

#endif
