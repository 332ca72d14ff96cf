#include "record/interrupt.h"

#include <signal.h>

#ifdef SIGBREAK
static const int numbers[INTERRUPT_MAX_SIGNALS] = {SIGINT, SIGBREAK, SIGHUP};
#else
static const int numbers[INTERRUPT_MAX_SIGNALS] = {SIGINT, SIGTERM, SIGHUP};
#endif

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    struct interrupt *interrupt = handle->data;
    interrupt->has_come = true;
}

bool interrupt_open(struct interrupt *interrupt, struct error *err)
{
    int code = uv_loop_init(&interrupt->loop);
    interrupt->has_loop = code == 0;
    for (size_t i = 0; code == 0 && i < INTERRUPT_MAX_SIGNALS; i++) {
        code = uv_signal_init(&interrupt->loop, &interrupt->signals[i]);
        if (code == 0) {
            interrupt->signal_count++;
            interrupt->signals[i].data = interrupt;
            code = uv_signal_start(&interrupt->signals[i], on_signal, numbers[i]);
        }
    }
    return code == 0 || error_set(err, ERROR_KIND_IO, "watch for Ctrl-C: %s", uv_strerror(code));
}

bool interrupt_has_come(struct interrupt *interrupt)
{
    (void)uv_run(&interrupt->loop, UV_RUN_NOWAIT);
    return interrupt->has_come;
}

void interrupt_close(struct interrupt *interrupt)
{
    for (size_t i = 0; i < interrupt->signal_count; i++) {
        uv_close((uv_handle_t *)&interrupt->signals[i], NULL);
    }
    if (interrupt->has_loop) {
        (void)uv_run(&interrupt->loop, UV_RUN_DEFAULT);
        (void)uv_loop_close(&interrupt->loop);
    }
}
