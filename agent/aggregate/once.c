#include "aggregate/once.h"

#include "base/mem.h"
#include "base/timestamp.h"

void once_init(struct once *once, int64_t within_ns)
{
    *once = (struct once){.within_ns = within_ns};
    map_init(&once->accepted, sizeof(int64_t));
}

void once_deinit(struct once *once)
{
    map_deinit(&once->accepted);
}

bool once_offer(struct once *once, const struct tuple *key, int64_t now_ns)
{
    struct map *accepted = &once->accepted;
    int64_t horizon_ns = timestamp_subtract(now_ns, once->within_ns);
    for (int64_t *time_ns = map_oldest(accepted); time_ns != NULL && *time_ns < horizon_ns;
         time_ns = map_oldest(accepted)) {
        map_remove(accepted, time_ns);
    }
    int64_t *time_ns = map_find(accepted, key->bytes, key->length);
    if (time_ns != NULL && *time_ns >= horizon_ns) {
        return false;
    }
    if (time_ns != NULL) { /* Out of date, but sheltered by a newer key that came before it. */
        map_remove(accepted, time_ns);
    }
    bool full = accepted->count >= ONCE_MAX_KEYS || (accepted->count > 0 && !mem_state_may_grow());
    if (full) {
        map_remove(accepted, map_oldest(accepted));
    }
    time_ns = map_insert(accepted, key->bytes, key->length);
    if (time_ns != NULL) {
        *time_ns = now_ns;
    }
    once->evictions += full || time_ns == NULL;
    return true;
}
