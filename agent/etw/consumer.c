#include "etw/consumer.h"

static void consume(void *context)
{
    struct consumer *consumer = context;
    consumer->result = etw_consumer_run(&consumer->etw);
    consumer->has_ended = true;
}

uint32_t consumer_start(struct consumer *consumer, const char *name, struct inbox *inbox)
{
    consumer->etw = (struct etw_consumer){inbox_receive, inbox, !inbox->has_filetime_stamps, 0};
    consumer->has_ended = false;
    consumer->is_closed = false;
    uint32_t code = etw_consumer_open(&consumer->etw, name);
    if (code != ETW_OK) {
        return code;
    }
    if (uv_thread_create(&consumer->thread, consume, consumer) != 0) {
        etw_consumer_close(&consumer->etw);
        return ETW_NO_RESOURCES;
    }
    consumer->is_running = true;
    return ETW_OK;
}

void consumer_cancel(struct consumer *consumer)
{
    if (consumer->is_running && !consumer->is_closed) {
        consumer->is_closed = true;
        etw_consumer_close(&consumer->etw);
    }
}

void consumer_join(struct consumer *consumer)
{
    if (consumer->is_running) {
        (void)uv_thread_join(&consumer->thread);
        consumer_cancel(consumer);
        consumer->is_running = false;
    }
}
