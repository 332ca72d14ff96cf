#include "etw/inbox.h"

#include "base/timestamp.h"
#include "event/classes.h"
#include "schema/event_source.h"

/* An event has at most 64 KiB with all its items. Their headers here take a little more. */
enum { ITEM_HEADER_BYTES = 8, MAX_EXTENDED_BYTES = UINT16_MAX };

enum { BACKLOG_WAIT_MS = 5000 };

/* In each second. A reader that stays too slow must not make the consumer fall behind too. */
#define PATIENCE_NS (500 * NS_PER_MS)

bool inbox_init(struct inbox *inbox, size_t ring_bytes, struct error *err)
{
    inbox->newest_ns = live_clock_now(inbox->clock);
    inbox->attached_ns = INT64_MIN;
    inbox->patience_ends_ns = INT64_MIN;
    inbox->first_gap_ns = INT64_MAX;
    inbox->last_gap_ns = INT64_MIN;
    return ring_init(&inbox->ring, ring_bytes, err);
}

void inbox_deinit(struct inbox *inbox)
{
    ring_deinit(&inbox->ring);
}

void inbox_resubscribe(struct inbox *inbox, const struct session_subscription *subscription)
{
    inbox->subscription = subscription;
    unsigned filterings = inbox->filterings;
    while (filterings % 2 == 1 && inbox->filterings == filterings) {
        uv_sleep(1);
    }
}

void inbox_mark_gap(struct inbox *inbox, int64_t time_ns)
{
    int64_t first = inbox->first_gap_ns;
    while (time_ns < first &&
           !atomic_compare_exchange_weak(&inbox->first_gap_ns, &first, time_ns)) {
    }
    int64_t last = inbox->last_gap_ns;
    while (time_ns > last && !atomic_compare_exchange_weak(&inbox->last_gap_ns, &last, time_ns)) {
    }
    inbox->needs_rundown = true;
}

size_t inbox_take_gaps(struct inbox *inbox, int64_t times_ns[2])
{
    int64_t first = atomic_exchange(&inbox->first_gap_ns, INT64_MAX);
    int64_t last = atomic_exchange(&inbox->last_gap_ns, INT64_MIN);
    size_t count = 0;
    if (first != INT64_MAX) {
        times_ns[count++] = first;
    }
    if (last != INT64_MIN && last != first) {
        times_ns[count++] = last;
    }
    return count;
}

static enum event_kind kind_of(const struct etw_record *record)
{
    if ((record->flags & ETW_RECORD_WPP) != 0) {
        return EVENT_KIND_WPP;
    }
    for (size_t i = 0; i < record->item_count; i++) {
        if (record->items[i].type == EVENT_EXTENDED_METADATA) {
            return EVENT_KIND_TRACELOGGING;
        }
    }
    return (record->flags & ETW_RECORD_CLASSIC) != 0 ? EVENT_KIND_CLASSIC : EVENT_KIND_MANIFEST;
}

static const struct guid *provider_of(const struct etw_record *record, enum event_kind kind)
{
    bool is_image_load = kind == EVENT_KIND_CLASSIC && record->opcode == CLASS_IMAGE_LOAD_OPCODE &&
                         guid_equal(&record->provider, &class_process);
    return is_image_load ? &class_image : &record->provider;
}

static uint16_t id_of(const struct etw_record *record, enum event_kind kind)
{
    return kind == EVENT_KIND_CLASSIC ? record->opcode : record->id;
}

/* Starts with the provider of the event before, which is the likeliest. */
static const struct provider_subscription *
find_provider(struct inbox *inbox, const struct session_subscription *subscription,
              const struct guid *guid)
{
    size_t index =
        inbox->recent_provider < subscription->provider_count ? inbox->recent_provider : 0;
    for (size_t i = 0; i < subscription->provider_count; i++) {
        if (guid_equal(&subscription->providers[index].guid, guid)) {
            inbox->recent_provider = index;
            return &subscription->providers[index];
        }
        index = index + 1 == subscription->provider_count ? 0 : index + 1;
    }
    return NULL;
}

static bool wants_pid(const struct provider_subscription *provider, uint32_t pid)
{
    for (size_t i = 0; i < provider->pid_count; i++) {
        if (provider->pids[i] == pid) {
            return true;
        }
    }
    return provider->pid_count == 0 || provider->is_kernel_class;
}

static bool passes(struct inbox *inbox, const struct etw_record *record, enum event_kind kind)
{
    const struct session_subscription *subscription = inbox->subscription;
    if (subscription->keeps_all) {
        return true;
    }
    if (subscription->kernel_stack_count > 0 && guid_equal(&record->provider, &class_stack_walk)) {
        return true;
    }
    const struct provider_subscription *provider =
        find_provider(inbox, subscription, provider_of(record, kind));
    if (provider == NULL || !wants_pid(provider, record->pid)) {
        return false;
    }
    if (kind == EVENT_KIND_TRACELOGGING) {
        return provider->wants_tracelogging;
    }
    uint16_t id = id_of(record, kind);
    return id_set_has(&provider->ids, id) ||
           (kind == EVENT_KIND_MANIFEST && id == EVENT_SOURCE_CHUNK_ID);
}

static bool is_wanted(struct inbox *inbox, const struct etw_record *record, enum event_kind kind)
{
    unsigned filterings = inbox->filterings++;
    bool wanted = passes(inbox, record, kind);
    atomic_store_explicit(&inbox->filterings, filterings + 2, memory_order_release);
    return wanted;
}

static size_t item_bytes(const struct etw_item *item)
{
    return (ITEM_HEADER_BYTES + (size_t)item->size + 7) / 8 * 8;
}

static void copy_items(uint8_t *out, const struct etw_record *record)
{
    for (size_t i = 0; i < record->item_count; i++) {
        const struct etw_item *item = &record->items[i];
        size_t size = item_bytes(item);
        const size_t header[] = {size, item->type, i + 1 < record->item_count, item->size};
        memset(out + size - 8, 0, 8);
        for (size_t j = 0; j < COUNT_OF(header); j++) {
            out[2 * j] = (uint8_t)header[j];
            out[2 * j + 1] = (uint8_t)(header[j] >> 8);
        }
        if (item->size > 0) {
            memcpy(out + ITEM_HEADER_BYTES, item->data, item->size);
        }
        out += size;
    }
}

static void copy_event(const struct inbox *inbox, struct ring_entry *entry,
                       const struct etw_record *record, enum event_kind kind, size_t extended_size)
{
    bool is_legacy = kind == EVENT_KIND_CLASSIC || kind == EVENT_KIND_WPP;
    entry->provider = *provider_of(record, kind);
    entry->activity = record->activity;
    entry->event = (struct event){
        .provider = &entry->provider,
        .clock = inbox->has_filetime_stamps ? NULL : &inbox->clock->counter,
        .stamp = record->stamp,
        .keywords = is_legacy ? 0 : record->keywords,
        .cpu_time = record->processor_time,
        .pid = record->pid,
        .tid = record->tid,
        .id = id_of(record, kind),
        .version = record->version,
        .task = record->task,
        .cpu = (record->flags & ETW_RECORD_WIDE_CPU) != 0 ? record->cpu : (uint8_t)record->cpu,
        .opcode = record->opcode,
        .level = record->level,
        .channel = record->channel,
        .pointer_size = (record->flags & ETW_RECORD_32_BIT) != 0 ? 4 : 8,
        .kind = (uint8_t)kind,
        .activity = is_legacy ? NULL : &entry->activity,
        .extended = entry->data,
        .payload = entry->data + extended_size,
        .extended_size = (uint32_t)extended_size,
        .payload_size = record->payload_size,
    };
    copy_items(entry->data, record);
    if (record->payload_size > 0) {
        memcpy(entry->data + extended_size, record->payload, record->payload_size);
    }
}

static struct ring_entry *reserve_after_nap(struct inbox *inbox, size_t bytes)
{
    wakeup_raise(inbox->reader);
    uv_sleep(1);
    return ring_reserve(&inbox->ring, bytes);
}

/* On a busy host the reader can be off its CPU for longer than the ring lasts. ETW's own buffers
 * hold the events meanwhile. */
static struct ring_entry *await_reader(struct inbox *inbox, size_t bytes)
{
    int64_t now_ns = live_clock_now(inbox->clock);
    if (now_ns >= inbox->patience_ends_ns) {
        inbox->patience_ns = PATIENCE_NS;
        inbox->patience_ends_ns = now_ns + NS_PER_SECOND;
    }
    struct ring_entry *entry = NULL;
    while (entry == NULL && inbox->patience_ns > 0) {
        entry = reserve_after_nap(inbox, bytes);
        int64_t waited_ns = live_clock_now(inbox->clock) - now_ns;
        now_ns += waited_ns;
        inbox->patience_ns -= waited_ns > NS_PER_MS ? waited_ns : NS_PER_MS;
    }
    return entry;
}

/* Windows hands over a backlog as fast as it is taken, and it can be larger than the ring. */
static struct ring_entry *reserve(struct inbox *inbox, size_t bytes, int64_t time_ns)
{
    struct ring_entry *entry = ring_reserve(&inbox->ring, bytes);
    for (int ms = 0; entry == NULL && inbox->may_wait && time_ns < inbox->attached_ns; ms++) {
        inbox->may_wait = ms < BACKLOG_WAIT_MS;
        entry = reserve_after_nap(inbox, bytes);
    }
    return entry != NULL ? entry : await_reader(inbox, bytes);
}

static void keep(struct inbox *inbox, const struct etw_record *record, enum event_kind kind)
{
    int64_t time_ns = inbox->has_filetime_stamps
                          ? live_clock_from_filetime(inbox->clock, record->stamp)
                          : event_clock_time(&inbox->clock->counter, record->stamp);
    size_t extended_size = 0;
    for (size_t i = 0; i < record->item_count; i++) {
        extended_size += item_bytes(&record->items[i]);
    }
    bool is_oversize = extended_size > MAX_EXTENDED_BYTES;
    struct ring_entry *entry =
        is_oversize ? NULL : reserve(inbox, extended_size + record->payload_size, time_ns);
    if (entry == NULL) {
        atomic_fetch_add(is_oversize ? &inbox->dropped_oversize : &inbox->dropped_ring_full, 1);
        inbox_mark_gap(inbox, time_ns);
        return;
    }
    if (inbox->follows_loss) {
        inbox->follows_loss = false;
        inbox_mark_gap(inbox, timestamp_subtract(time_ns, 1));
    }
    inbox->newest_ns = time_ns;
    entry->time_ns = time_ns;
    copy_event(inbox, entry, record, kind, extended_size);
    if (ring_publish(&inbox->ring)) {
        wakeup_raise(inbox->reader);
    }
}

void inbox_receive(void *context, const struct etw_record *record)
{
    struct inbox *inbox = context;
    enum event_kind kind = kind_of(record);
    if (guid_equal(&record->provider, &class_loss_notice)) {
        /* All that a notice tells is its place: between the event before it and the next. */
        inbox_mark_gap(inbox, timestamp_add(inbox->newest_ns, 1));
        inbox->follows_loss = true;
    } else if (is_wanted(inbox, record, kind)) {
        keep(inbox, record, kind);
    }
}
