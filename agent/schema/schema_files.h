/* schema_files.h: the files of schemas that a path stands for. */
#ifndef SCHEMA_SCHEMA_FILES_H
#define SCHEMA_SCHEMA_FILES_H

#include "base/buffer.h"
#include "base/error.h"

enum {
    SCHEMA_FILES_MAX_BYTES = 16 * 1024 * 1024, /* Of one file. */
    SCHEMA_FILES_MAX_DEPTH = 8,                /* Folders within the given one. */
    SCHEMA_FILES_MAX_ENTRIES = 100000,
};

struct schema_files {
    const char *what;            /* What errors call such a file. */
    const char *const *suffixes; /* NULL-ended. They select the files of a folder. */
    /* It may change the bytes of `text`. */
    bool (*parse)(void *context, const char *path, const struct buffer *text, struct error *err);
    void *context;
};

/* Parses a file, or those of a folder and its subfolders in order of name, as UTF-8. */
bool schema_files_load(const struct schema_files *files, const char *path, struct error *err);

#endif
