/* interrupt.h: catches Ctrl-C and its like for a command that asks now and then. One thread. */
#ifndef RECORD_INTERRUPT_H
#define RECORD_INTERRUPT_H

#include <uv.h>

#include "base/error.h"

enum { INTERRUPT_MAX_SIGNALS = 3 };

/* It must not move while it is open. */
struct interrupt {
    uv_loop_t loop;
    uv_signal_t signals[INTERRUPT_MAX_SIGNALS];
    size_t signal_count;
    bool has_loop;
    bool has_come;
};

/* `interrupt` must be zeroed, and must be closed even after a failure. */
bool interrupt_open(struct interrupt *interrupt, struct error *err);

/* It takes a system call. */
bool interrupt_has_come(struct interrupt *interrupt);

/* Accepts a zeroed one. */
void interrupt_close(struct interrupt *interrupt);

#endif
