#include "etw/kernel.h"

#include "base/log.h"
#include "etw/refusal.h"
#include "event/classes.h"

enum { FLAGS_WITH_RUNDOWN = 0x1 | 0x2 | 0x4 }; /* Processes, threads and images. */

struct provider_subscription *kernel_find_config(const struct session_subscription *wanted)
{
    for (size_t i = 0; i < wanted->provider_count; i++) {
        struct provider_subscription *provider = &wanted->providers[i];
        if (provider->is_enabled && guid_equal(&provider->guid, &class_system_config)) {
            return provider;
        }
    }
    return NULL;
}

static uint32_t wanted_flags(const struct kernel_state *kernel)
{
    return kernel->wanted->kernel_flags | (kernel->writes_config ? 0 : KERNEL_FLAG_NO_SYSCONFIG);
}

/* Leaves out sampling, and says why, if this account may not sample. */
static uint32_t permitted_flags(const struct kernel_state *kernel, uint32_t *code)
{
    uint32_t flags = wanted_flags(kernel);
    *code = (flags & KERNEL_FLAG_PROFILE) != 0 ? etw_enable_profile_privilege() : ETW_OK;
    return *code == ETW_OK ? flags : flags & ~(uint32_t)KERNEL_FLAG_PROFILE;
}

void kernel_reset(struct kernel_state *kernel)
{
    uint32_t code = ETW_OK;
    kernel->flags = permitted_flags(kernel, &code);
    kernel->has_stacks = kernel->wanted->kernel_stack_count == 0;
    kernel->retry = (struct backoff){0};
}

void kernel_change(struct kernel_state *kernel, const char *name,
                   const struct session_subscription *wanted)
{
    kernel->has_stacks &= wanted->kernel_stack_count == kernel->wanted->kernel_stack_count;
    for (size_t i = 0; kernel->has_stacks && i < wanted->kernel_stack_count; i++) {
        const struct kernel_stack_event *event = &wanted->kernel_stacks[i];
        const struct kernel_stack_event *old = &kernel->wanted->kernel_stacks[i];
        kernel->has_stacks =
            event->opcode == old->opcode && guid_equal(&event->class_guid, &old->class_guid);
    }
    kernel->name = name;
    kernel->wanted = wanted;
    kernel->retry = (struct backoff){0};
}

bool kernel_has_rundown(const struct guid *class_guid)
{
    return guid_equal(class_guid, &class_process) || guid_equal(class_guid, &class_thread) ||
           guid_equal(class_guid, &class_image);
}

/* An update replaces every setting, so it starts from the present ones. */
static uint32_t set_flags(struct kernel_state *kernel, uint32_t flags)
{
    struct etw_session session;
    uint32_t code = etw_control(kernel->name, ETW_QUERY, &session);
    if (code == ETW_OK) {
        session.kernel_flags = flags;
        code = etw_control(kernel->name, ETW_UPDATE, &session);
    }
    if (code == ETW_OK) {
        kernel->flags = flags;
    }
    return code;
}

static bool is_image_load(const struct kernel_stack_event *event)
{
    return event->opcode == CLASS_IMAGE_LOAD_OPCODE &&
           (guid_equal(&event->class_guid, &class_image) ||
            guid_equal(&event->class_guid, &class_process));
}

static uint32_t set_stacks(struct kernel_state *kernel, uint64_t session)
{
    struct kernel_stack_event events[ETW_MAX_KERNEL_STACKS];
    size_t count = kernel->wanted->kernel_stack_count;
    if (count > COUNT_OF(events)) {
        return ETW_INVALID_PARAMETER;
    }
    for (size_t i = 0; i < count; i++) {
        events[i] = kernel->wanted->kernel_stacks[i];
        if (is_image_load(&events[i])) {
            events[i].class_guid = class_process;
        }
    }
    uint32_t code = etw_set_kernel_stacks(session, events, count);
    if ((code == ETW_PRIVILEGE_NOT_HELD || code == ETW_ACCESS_DENIED) &&
        etw_enable_profile_privilege() == ETW_OK) {
        code = etw_set_kernel_stacks(session, events, count);
    }
    kernel->has_stacks = code == ETW_OK;
    return code;
}

static void report(struct kernel_state *kernel, const char *what, uint32_t code)
{
    if (code == ETW_OK && kernel->failure != ETW_OK) {
        log_info("session '%s' has all its kernel events now", kernel->name);
    } else if (code != kernel->failure) {
        struct error err;
        refusal_explain(&err, REFUSED_CONTROL, code);
        log_warning("session '%s': cannot turn on %s, and will keep trying: %s", kernel->name, what,
                    err.message);
    }
    kernel->failure = code;
}

bool kernel_is_complete(const struct kernel_state *kernel)
{
    return kernel->flags == wanted_flags(kernel) && kernel->has_stacks;
}

void kernel_maintain(struct kernel_state *kernel, uint64_t session, int64_t now_ns)
{
    if (kernel_is_complete(kernel) || !backoff_is_due(&kernel->retry, now_ns)) {
        return;
    }
    uint32_t sampling = ETW_OK;
    uint32_t flags = permitted_flags(kernel, &sampling);
    uint32_t events = flags == kernel->flags ? ETW_OK : set_flags(kernel, flags);
    uint32_t stacks = kernel->has_stacks ? ETW_OK : set_stacks(kernel, session);
    if (events != ETW_OK) {
        report(kernel, "kernel events", events);
    } else if (sampling != ETW_OK) {
        report(kernel, "CPU sampling", sampling);
    } else {
        report(kernel, "kernel stacks", stacks);
    }
    if (kernel->failure != ETW_OK) {
        backoff_fail(&kernel->retry, now_ns);
    }
}

void kernel_repeat_rundown(struct kernel_state *kernel)
{
    uint32_t flags = kernel->flags;
    if ((flags & FLAGS_WITH_RUNDOWN) != 0 &&
        set_flags(kernel, flags & ~(uint32_t)FLAGS_WITH_RUNDOWN) == ETW_OK) {
        set_flags(kernel, flags); /* If it fails, kernel_maintain finds them missing. */
    }
}

bool kernel_class_works(const struct kernel_state *kernel, const struct guid *class_guid)
{
    uint32_t missing = wanted_flags(kernel) & ~kernel->flags;
    if (missing != 0 &&
        (missing != KERNEL_FLAG_PROFILE || guid_equal(class_guid, &class_perf_info))) {
        return false;
    }
    for (size_t i = 0; !kernel->has_stacks && i < kernel->wanted->kernel_stack_count; i++) {
        const struct kernel_stack_event *event = &kernel->wanted->kernel_stacks[i];
        if (guid_equal(class_guid, is_image_load(event) ? &class_image : &event->class_guid)) {
            return false;
        }
    }
    return true;
}
