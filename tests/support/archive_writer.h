/* archive_writer.h: packs bytes as gzip or zip. It shares no code with the reader. */
#ifndef SUPPORT_ARCHIVE_WRITER_H
#define SUPPORT_ARCHIVE_WRITER_H

#include "base/buffer.h"

struct zip_options {
    unsigned copies; /* More members with the same content, after a.etl: b.etl and so on. */
    bool is_stored;
    bool is_streamed; /* The sizes follow the data. */
    bool is_wide;     /* Zip64. */
};

/* A failure sticks to `out`, which for a zip archive must be empty. */
void archive_append_gzip(struct buffer *out, const struct buffer *content);
void archive_append_zip(struct buffer *out, const struct buffer *content,
                        struct zip_options options);

#endif
