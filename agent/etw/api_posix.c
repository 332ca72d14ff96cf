/* api_posix.c: there is no ETW here. */
#include "etw/api.h"

bool etw_is_available(void)
{
    return false;
}

uint32_t etw_start(const char *name, const struct etw_session *settings, uint64_t *handle)
{
    (void)name, (void)settings, (void)handle;
    return ETW_NOT_SUPPORTED;
}

uint32_t etw_control(const char *name, enum etw_control control, struct etw_session *session)
{
    (void)name, (void)control, (void)session;
    return ETW_NOT_SUPPORTED;
}

uint32_t etw_list(etw_session_visitor *visit, void *context)
{
    (void)visit, (void)context;
    return ETW_NOT_SUPPORTED;
}

uint32_t etw_save(const char *name, const char *path)
{
    (void)name, (void)path;
    return ETW_NOT_SUPPORTED;
}

uint32_t etw_set_kernel_stacks(uint64_t handle, const struct kernel_stack_event *events,
                               size_t count)
{
    (void)handle, (void)events, (void)count;
    return ETW_NOT_SUPPORTED;
}

uint32_t etw_control_provider(uint64_t handle, const struct guid *provider,
                              enum etw_provider_control control, const struct etw_enable *settings,
                              uint32_t timeout_ms)
{
    (void)handle, (void)provider, (void)control, (void)settings, (void)timeout_ms;
    return ETW_NOT_SUPPORTED;
}

uint32_t etw_consumer_open(struct etw_consumer *consumer, const char *name)
{
    (void)consumer, (void)name;
    return ETW_NOT_SUPPORTED;
}

uint32_t etw_consumer_run(struct etw_consumer *consumer)
{
    (void)consumer;
    return ETW_NOT_SUPPORTED;
}

void etw_consumer_close(struct etw_consumer *consumer)
{
    (void)consumer;
}

uint32_t etw_ask(enum etw_question question, const struct etw_record *subject, void *answer,
                 uint32_t *size)
{
    (void)question, (void)subject, (void)answer, (void)size;
    return ETW_NOT_SUPPORTED;
}

uint32_t etw_cpu_count(void)
{
    return 0;
}

int64_t etw_counter(void)
{
    return 0;
}

int64_t etw_counter_hz(void)
{
    return 0;
}

int64_t etw_filetime(void)
{
    return 0;
}

uint32_t etw_enable_profile_privilege(void)
{
    return ETW_NOT_SUPPORTED;
}

uint32_t etw_lock(const char *name, void **lock)
{
    (void)name, (void)lock;
    return ETW_NOT_SUPPORTED;
}

void etw_unlock(void *lock)
{
    (void)lock;
}

uint64_t etw_read_note(void)
{
    return 0;
}

uint32_t etw_write_note(uint64_t note)
{
    (void)note;
    return ETW_NOT_SUPPORTED;
}
