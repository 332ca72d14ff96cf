/* flame.h: a profile as the data that web/flame.js draws. */
#ifndef PROFILE_FLAME_H
#define PROFILE_FLAME_H

#include "profile/profile.h"

enum { FLAME_MAX_FRAMES = 50000 };

/* Appends {"unit", "total", "idle", "stackless", "halved", "unnamed", "frames", "names"}. A frame
 * is [depth, index of its name, offset in hex or null, total], and follows its parent. Over the
 * limit, the rarest frames are left out, and count as their parent's child CALL_TREE_TRUNCATED. */
void flame_write_json(const struct profile *profile, struct buffer *out);

#endif
