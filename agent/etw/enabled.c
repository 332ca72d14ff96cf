#include "etw/enabled.h"

#include "etw/answer.h"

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

static void read_enabler(struct cursor *entries, const struct guid *guid, struct buffer *list)
{
    struct enabled_provider provider = {.guid = *guid};
    bool is_enabled = cursor_u32le(entries) != 0;
    provider.level = cursor_u8(entries);
    cursor_take(entries, 1);
    provider.logger_id = cursor_u16le(entries);
    provider.properties = cursor_u32le(entries);
    cursor_take(entries, 4);
    provider.any = cursor_u64le(entries);
    provider.all = cursor_u64le(entries);
    if (is_enabled && !entries->overrun) {
        add_once(list, &provider);
    }
}

static void read_instances(struct cursor rest, const struct guid *guid, struct buffer *list)
{
    uint32_t count = cursor_u32le(&rest);
    cursor_take(&rest, 4);
    for (uint32_t next = 1; count > 0 && next != 0; count--) {
        struct cursor instance = rest;
        next = cursor_u32le(&instance);
        uint32_t enabler_count = cursor_u32le(&instance);
        cursor_take(&instance, 8);
        for (uint32_t i = 0; i < enabler_count && !instance.overrun; i++) {
            read_enabler(&instance, guid, list);
        }
        cursor_take(&rest, next);
    }
}

uint32_t enabled_list(struct buffer *list)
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
            read_instances(instances.bytes, &subject.provider, list);
        } else if (code != ETW_UNKNOWN_PROVIDER) {
            result = code;
        }
    }
    answer_deinit(&instances);
    answer_deinit(&guids);
    return list->failed ? ETW_NO_MEMORY : result;
}
