#include "report/activity.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/timestamp.h"

#define FIRST_SLOT_NS (NS_PER_SECOND / 512) /* Doubling leads to whole seconds. */

static void double_slots(struct activity *activity)
{
    for (size_t row = 0; row < activity->row_count; row++) {
        uint64_t *counts = activity->rows[row].counts;
        for (size_t i = 0; i < ACTIVITY_SLOTS; i++) {
            counts[i] = i < ACTIVITY_SLOTS / 2 ? counts[2 * i] + counts[2 * i + 1] : 0;
        }
    }
    activity->slot_ns *= 2;
}

static size_t find_row(struct activity *activity, const struct guid *provider)
{
    size_t row = 0;
    while (row < activity->row_count && row < ACTIVITY_MAX_PROVIDERS &&
           !guid_equal(&activity->rows[row].provider, provider)) {
        row++;
    }
    if (row == activity->row_count) {
        activity->rows[activity->row_count++].provider = *provider;
    }
    return row;
}

static uint64_t elapsed_ns(const struct activity *activity, int64_t time_ns)
{
    return time_ns > activity->first_ns ? (uint64_t)time_ns - (uint64_t)activity->first_ns : 0;
}

void activity_add(struct activity *activity, const struct guid *provider, int64_t time_ns)
{
    if (activity->row_count == 0) {
        activity->first_ns = activity->last_ns = time_ns;
        activity->slot_ns = FIRST_SLOT_NS;
    }
    if (activity->row_count == 0 ||
        !guid_equal(&activity->rows[activity->recent_row].provider, provider)) {
        activity->recent_row = find_row(activity, provider);
    }
    activity->last_ns = time_ns > activity->last_ns ? time_ns : activity->last_ns;
    uint64_t at_ns = elapsed_ns(activity, time_ns);
    while (at_ns / activity->slot_ns >= ACTIVITY_SLOTS) {
        double_slots(activity);
    }
    activity->rows[activity->recent_row].counts[at_ns / activity->slot_ns]++;
}

void activity_write_json(const struct activity *activity, const struct catalog *catalog,
                         struct buffer *out)
{
    uint64_t length_ns = elapsed_ns(activity, activity->last_ns);
    buffer_printf(out,
                  "{\"first_ms\":%" PRId64 ",\"length_ns\":%" PRIu64 ",\"slot_ns\":%" PRIu64
                  ",\"providers\":[",
                  activity->first_ns / NS_PER_MS, length_ns, activity->slot_ns);
    for (size_t i = 0; i < activity->row_count; i++) {
        const struct activity_row *row = &activity->rows[i];
        char guid[GUID_TEXT_SIZE];
        const char *name = i == ACTIVITY_MAX_PROVIDERS
                               ? "further providers"
                               : catalog_provider_name(catalog, &row->provider);
        buffer_append_text(out, i == 0 ? "{\"name\":" : ",\n{\"name\":");
        json_append_string(out, name != NULL ? name : guid_format(&row->provider, guid));
        for (size_t slot = 0; slot <= length_ns / activity->slot_ns; slot++) {
            buffer_printf(out, "%s%" PRIu64, slot == 0 ? ",\"counts\":[" : ",", row->counts[slot]);
        }
        buffer_append_text(out, "]}");
    }
    buffer_append_text(out, "]}");
}
