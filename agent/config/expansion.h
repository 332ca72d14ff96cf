/* expansion.h: ${VAR}, ${VAR:-default}, ${file:path} and $$ in a configuration file's values. It
 * works on parsed text, so what it brings in can never change the file's structure. */
#ifndef CONFIG_EXPANSION_H
#define CONFIG_EXPANSION_H

#include "base/arena.h"
#include "base/findings.h"

bool expansion_apply(struct node *root, struct arena *arena, struct findings *findings,
                     struct error *err);

/* A path that stands in `place`, as seen from the current folder. NULL when memory runs out. */
const char *expansion_resolve_path(const struct node *place, const char *path, struct arena *arena);

#endif
