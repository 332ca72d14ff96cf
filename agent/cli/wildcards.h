/* wildcards.h: expands `*.etl`, which the shells of Windows leave to the program. */
#ifndef CLI_WILDCARDS_H
#define CLI_WILDCARDS_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Appends to `paths`, a buffer of `const char *`, the files whose names match the last part of
 * `path` in any case, sorted. A path that exists or has no `*` or `?` there stands for itself. */
bool wildcards_expand(const char *path, struct arena *arena, struct buffer *paths,
                      struct error *err);

#endif
