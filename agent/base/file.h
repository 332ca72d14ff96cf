/* file.h: files by UTF-8 path, on every system. Errors give the cause only; the caller adds the
 * path and what it was doing. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct file {
    int descriptor; /* -1 when closed. */
    uint64_t size;  /* When it was opened. */
};

/* From now on, what `guard` refuses is not read, replaced or listed. Call it before other threads
 * start. */
void file_set_guard(bool (*guard)(const char *path, struct error *err));

/* Tells `observer` of each path just before the calling thread reads it, lists it or asks whether
 * it exists. NULL ends that. */
void file_set_observer(void (*observer)(void *context, const char *path), void *context);

/* Asks the guard, for code that opens a file or folder by other means. */
bool file_is_allowed(const char *path, struct error *err);

/* Opens a regular file. On failure `file` is closed. */
bool file_open_read(struct file *file, const char *path, struct error *err);

/* Reads exactly `count` bytes. */
bool file_read_at(const struct file *file, uint64_t offset, void *bytes, size_t count,
                  struct error *err);

void file_close(struct file *file);

/* Appends a whole file or pipe to `content`. One above `max_bytes` is refused. */
bool file_read_all(const char *path, size_t max_bytes, struct buffer *content, struct error *err);

/* The same for text as editors save it: UTF-8 or UTF-16, with or without a byte order mark.
 * `text` must be empty, and receives valid UTF-8 without the mark. */
bool file_read_text(const char *path, size_t max_bytes, struct buffer *text, struct error *err);

/* Replaces a regular file in one step, so that a failure leaves the old content. */
bool file_write_all(const char *path, const void *bytes, size_t count, struct error *err);

/* Makes a file that must not exist yet, for its owner alone where the system has modes. A failure
 * leaves none. */
bool file_write_new(const char *path, const void *bytes, size_t count, struct error *err);

/* Succeeds if the file is gone already. */
bool file_remove(const char *path, struct error *err);

/* Makes the folder and those above it, unless they exist. */
bool file_make_folder(const char *path, struct error *err);

/* False only if it is known to be absent. */
bool file_exists(const char *path);

bool file_is_folder(const char *path);

/* Whether both paths lead to one existing file. */
bool file_is_same(const char *a, const char *b);

/* A number that changes when the file is written, replaced, made or removed. */
uint64_t file_stamp(const char *path);

/* On Linux `name` may hold a backslash, and so differ from the path's file_base_name. */
typedef bool file_visitor(void *context, const char *path, const char *name, struct error *err);

/* Calls `visit` for each entry of a folder, sorted by name, until it fails. */
bool file_list_folder(const char *path, file_visitor *visit, void *context, struct error *err);

/* What follows the last path separator of either kind. */
const char *file_base_name(const char *path);

#endif
