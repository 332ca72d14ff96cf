/* pack_text.h: writes an outline as a pack for people to read and edit. */
#ifndef DRAFT_PACK_TEXT_H
#define DRAFT_PACK_TEXT_H

#include "base/buffer.h"
#include "draft/outline.h"

struct pack_origin {
    const char *const *sources; /* As the user gave them. */
    size_t source_count;
    bool has_manifests;
};

/* The outline has at least one item. */
void pack_text_write(const struct outline *outline, const struct pack_origin *origin,
                     struct buffer *out);

#endif
