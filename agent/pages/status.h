/* status.h: the status page. It shows only what is in snapshots, so any thread may write it. */
#ifndef PAGES_STATUS_H
#define PAGES_STATUS_H

#include "aggregate/snapshot.h"
#include "base/buffer.h"

/* `target` holds the resource's attributes, as target_info does. */
void status_write(const struct snapshot *target, const struct snapshot *snapshot,
                  struct buffer *out);

#endif
