#include "loop.h"

#include <signal.h>

void loop_init(uv_loop_t *loop)
{
#ifdef SIGPIPE
    (void)signal(SIGPIPE, SIG_IGN);
#endif
    assert_int_equal(uv_loop_init(loop), 0);
}

void loop_deinit(uv_loop_t *loop)
{
    assert_int_equal(uv_run(loop, UV_RUN_DEFAULT), 0);
    assert_int_equal(uv_loop_close(loop), 0);
}
