/* loop.h: a libuv loop for one test. */
#ifndef UNIT_EXPORTERS_LOOP_H
#define UNIT_EXPORTERS_LOOP_H

#include <uv.h>

#include "support/unit.h"

/* A loop with nothing left to do fails the test, which would otherwise wait for ever. */
#define RUN_UNTIL(loop, condition)                                  \
    while (!(condition)) {                                          \
        assert_true(uv_run(loop, UV_RUN_ONCE) != 0 || (condition)); \
    }

void loop_init(uv_loop_t *loop);

/* Drains the loop, and fails if a handle is left open. */
void loop_deinit(uv_loop_t *loop);

#endif
