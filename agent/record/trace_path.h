/* trace_path.h: the names of the files of a new recording, which never replace a trace. */
#ifndef RECORD_TRACE_PATH_H
#define RECORD_TRACE_PATH_H

#include "base/error.h"
#include "etw/api.h"

/* All are absolute. In those of rolling files, %d stands for the number. */
struct trace_paths {
    char folder[ETW_PATH_SIZE];
    char main[ETW_PATH_SIZE];
    char kernel[ETW_PATH_SIZE];
};

/* From NAME.etl. Fails if a file exists that could be written, or be read as a part of it. */
bool trace_paths_choose(struct trace_paths *paths, const char *path, bool is_rolling,
                        struct error *err);

/* Of the disk that has the folder; UINT64_MAX if that cannot be told. */
uint64_t trace_path_free_bytes(const char *folder);

#endif
