/* inputs.h: the traces behind a list of paths, open and ready to read. Archives, which are known
 * by their content, are unpacked into scratch files. */
#ifndef ETL_INPUTS_H
#define ETL_INPUTS_H

#include "base/arena.h"
#include "base/file.h"

enum { INPUTS_MAX_TRACES = 512 };

struct input {
    struct file file;
    const char *path;  /* As given. The members of one archive share the pointer. */
    const char *label; /* For messages: the path, and the member's name if it is one. */
    const char *name;  /* What the trace would be called if it were unpacked. */
    struct input *next;
};

/* Damage to an archive. */
struct input_fault {
    const char *message;
    size_t input; /* The place in the list of one trace of that archive. */
    struct input_fault *next;
};

/* A zeroed one is empty. */
struct inputs {
    struct arena arena;
    struct input *first;
    struct input *last;
    size_t count;
    struct input_fault *first_fault;
    struct input_fault *last_fault;
    size_t skipped_count;  /* Members that are named like a trace and are none. */
    uint64_t packed_bytes; /* Of the traces in archives, like the next. */
    uint64_t unpacked_bytes;
};

/* Adds at least one trace, or fails. Errors give the cause only. */
bool inputs_add(struct inputs *inputs, const char *path, struct error *err);

void inputs_deinit(struct inputs *inputs);

#endif
