#include "etw/registrations.h"

#include "etw/answer.h"
#include "etw/installed.h"

enum { SYSTEM_PID = 4, INSTANCE_CLASSIC = 0x1, INSTANCE_UNREGISTERED = 0x2 };

/* Walks a TRACE_GUID_INFO: an instance for each process, and in it the sessions that enable it. */
struct walk {
    struct cursor rest;
    uint32_t instances_left;

    /* Of the present instance. */
    uint32_t pid;
    uint32_t flags;
    struct cursor enablers;
    uint32_t enablers_left;
};

static struct walk walk_over(struct cursor info)
{
    uint32_t count = cursor_u32le(&info);
    cursor_take(&info, 4);
    return (struct walk){.rest = info, .instances_left = count};
}

static bool next_instance(struct walk *walk)
{
    if (walk->instances_left == 0) {
        return false;
    }
    struct cursor instance = walk->rest;
    uint32_t next = cursor_u32le(&instance);
    walk->enablers_left = cursor_u32le(&instance);
    walk->pid = cursor_u32le(&instance);
    walk->flags = cursor_u32le(&instance);
    walk->enablers = instance;
    walk->instances_left = next == 0 ? 0 : walk->instances_left - 1;
    cursor_take(&walk->rest, next);
    return !instance.overrun;
}

/* Fills all but the GUID. */
static bool next_enabler(struct walk *walk, struct enabled_provider *enabler)
{
    struct cursor *entries = &walk->enablers;
    bool is_enabled = false;
    for (; !is_enabled && walk->enablers_left > 0 && !entries->overrun; walk->enablers_left--) {
        is_enabled = cursor_u32le(entries) != 0;
        enabler->level = cursor_u8(entries);
        cursor_take(entries, 1);
        enabler->logger_id = cursor_u16le(entries);
        enabler->properties = cursor_u32le(entries);
        cursor_take(entries, 4);
        enabler->any = cursor_u64le(entries);
        enabler->all = cursor_u64le(entries);
    }
    return is_enabled && !entries->overrun;
}

struct registrations registrations_find(const struct guid *guid)
{
    struct answer answer = {0};
    uint32_t code =
        answer_ask(&answer, ETW_ASK_REGISTRATIONS, &(struct etw_record){.provider = *guid});
    struct registrations found = {.is_known = code == ETW_OK || code == ETW_UNKNOWN_PROVIDER};
    bool is_awaited = false; /* A session has enabled it ahead of its registration. */
    for (struct walk walk = walk_over(answer.bytes); next_instance(&walk);) {
        bool is_enabled = next_enabler(&walk, &(struct enabled_provider){0});
        if ((walk.flags & INSTANCE_UNREGISTERED) == 0) {
            bool is_classic = (walk.flags & INSTANCE_CLASSIC) != 0;
            found.in_kernel_mode |= walk.pid <= SYSTEM_PID;
            found.in_user_mode |= walk.pid > SYSTEM_PID;
            found.is_classic |= is_classic;
            found.is_taken |= is_classic && is_enabled;
        } else {
            is_awaited |= is_enabled;
        }
    }
    answer_deinit(&answer);
    if (!found.in_user_mode && !found.in_kernel_mode && installed_as(guid) == INSTALLED_AS_MOF) {
        found.is_classic = true;
        found.is_taken = is_awaited;
    }
    return found;
}

/* Each process that has registered a provider repeats its sessions. */
static void add_once(struct buffer *list, const struct enabled_provider *provider)
{
    const struct enabled_provider *items = (const void *)list->data;
    for (size_t i = list->length / sizeof *items;
         i > 0 && guid_equal(&items[i - 1].guid, &provider->guid); i--) {
        if (items[i - 1].logger_id == provider->logger_id) {
            return;
        }
    }
    buffer_append(list, provider, sizeof *provider);
}

static void add_enablers(struct buffer *list, const struct guid *guid, struct cursor info)
{
    struct enabled_provider provider = {.guid = *guid};
    for (struct walk walk = walk_over(info); next_instance(&walk);) {
        while (next_enabler(&walk, &provider)) {
            add_once(list, &provider);
        }
    }
}

uint32_t registrations_list_enabled(struct buffer *list)
{
    struct etw_record subject = {0};
    struct answer guids = {0};
    struct answer instances = {0};
    uint32_t result = answer_ask(&guids, ETW_ASK_ACTIVE_PROVIDERS, &subject);
    while (guids.bytes.left >= sizeof(struct guid)) {
        memcpy(&subject.provider, cursor_take(&guids.bytes, sizeof(struct guid)),
               sizeof(struct guid));
        uint32_t code = answer_ask(&instances, ETW_ASK_REGISTRATIONS, &subject);
        if (code == ETW_OK) {
            add_enablers(list, &subject.provider, instances.bytes);
        } else if (code != ETW_UNKNOWN_PROVIDER) {
            result = code;
        }
    }
    answer_deinit(&instances);
    answer_deinit(&guids);
    return list->failed ? ETW_NO_MEMORY : result;
}
