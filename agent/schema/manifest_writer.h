/* manifest_writer.h: providers as the XML that manifest.h reads back with the same layouts, names,
 * maps and messages. */
#ifndef SCHEMA_MANIFEST_WRITER_H
#define SCHEMA_MANIFEST_WRITER_H

#include "schema/description.h"

/* A zeroed one is ready for use. */
struct manifest_writer {
    struct buffer providers;
    struct buffer strings;
    size_t string_count;
    size_t field_count;
    size_t foreign_count;       /* Events that are left out as TraceLogging, classic or WPP, */
    size_t inexpressible_count; /* and as having a layout that no template can give. */
};

/* Built-in schemas are passed over unless `with_builtin`. */
void manifest_writer_add(struct manifest_writer *writer, const struct description *description,
                         bool with_builtin);

/* Whether it has so much that manifest_writer_finish will fail. */
bool manifest_writer_is_full(const struct manifest_writer *writer);

/* Moves the providers so far into one document in `out`, which must be empty, and keeps the counts.
 * Fails if memory ran out, or the document is over the limits of its reader. */
bool manifest_writer_finish(struct manifest_writer *writer, struct buffer *out, struct error *err);

void manifest_writer_deinit(struct manifest_writer *writer);

#endif
