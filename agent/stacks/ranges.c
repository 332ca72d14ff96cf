#include "stacks/ranges.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/mem.h"

enum { RANGE_OVERHEAD = 128 }; /* What the maps and the index spend on a range, roughly. */

struct place {
    struct range *latest;
    uint64_t size; /* Of its largest range. */
};

struct entry {
    struct place *place;
    uint64_t base;
    uint64_t reach; /* The highest last address of this entry and of those before it. */
};

struct index {
    struct buffer entries;
    bool is_sorted;
};

void ranges_init(struct ranges *ranges, size_t max_bytes)
{
    *ranges = (struct ranges){.max_bytes = max_bytes};
    map_init(&ranges->places, sizeof(struct place));
    map_init(&ranges->indexes, sizeof(struct index));
}

static size_t range_bytes(const char *name)
{
    return sizeof(struct range) + strlen(name) + 1;
}

static void release_from(struct ranges *ranges, struct range **link)
{
    while (*link != NULL) {
        struct range *range = *link;
        *link = range->earlier;
        ranges->bytes -= range_bytes(range->name) + RANGE_OVERHEAD;
        mem_free(range);
    }
}

void ranges_deinit(struct ranges *ranges)
{
    for (struct place *at = map_oldest(&ranges->places); at != NULL; at = map_newer(at)) {
        release_from(ranges, &at->latest);
    }
    for (struct index *at = map_oldest(&ranges->indexes); at != NULL; at = map_newer(at)) {
        buffer_deinit(&at->entries);
    }
    map_deinit(&ranges->places);
    map_deinit(&ranges->indexes);
}

static struct entry *entries_of(const struct index *index, size_t *count)
{
    *count = index == NULL ? 0 : index->entries.length / sizeof(struct entry);
    return index == NULL ? NULL : (void *)index->entries.data;
}

static void *find_or_insert(struct map *map, const void *key, size_t size)
{
    void *value = map_find(map, key, size);
    return value != NULL ? value : map_insert(map, key, size);
}

static bool widen(struct ranges *ranges, struct range_place key, struct place *place, uint64_t size)
{
    struct index *index = find_or_insert(&ranges->indexes, &key.space, sizeof key.space);
    if (index == NULL) {
        return false;
    }
    if (place->size == 0) {
        buffer_append(&index->entries, &(struct entry){place, key.base, 0}, sizeof(struct entry));
    }
    if (index->entries.failed) {
        index->entries.failed = false;
        return false;
    }
    index->is_sorted = false;
    place->size = size;
    return true;
}

struct range *ranges_add(struct ranges *ranges, struct range_place place, uint64_t size,
                         const char *name, int64_t from_ns)
{
    size_t bytes = range_bytes(name);
    bool fits = ranges->bytes + bytes + RANGE_OVERHEAD <= ranges->max_bytes &&
                (size == 0 || size - 1 <= UINT64_MAX - place.base);
    struct range *range = fits ? mem_alloc(bytes) : NULL;
    struct place *at = range == NULL ? NULL : find_or_insert(&ranges->places, &place, sizeof place);
    if (at == NULL || (size > at->size && !widen(ranges, place, at, size))) {
        mem_free(range);
        ranges->refused++;
        return NULL;
    }
    *range = (struct range){at->latest, place.base, size, from_ns, INT64_MAX, 0};
    memcpy(range->name, name, bytes - sizeof *range);
    at->latest = range;
    ranges->bytes += bytes + RANGE_OVERHEAD;
    return range;
}

static struct range *begun_by(const struct place *place, int64_t at_ns)
{
    struct range *range = place == NULL ? NULL : place->latest;
    while (range != NULL && range->from_ns > at_ns) {
        range = range->earlier;
    }
    return range;
}

struct range *ranges_find_id(const struct ranges *ranges, struct range_place place, int64_t at_ns)
{
    return begun_by(map_find(&ranges->places, &place, sizeof place), at_ns);
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *first = a;
    const struct entry *second = b;
    return (first->base > second->base) - (first->base < second->base);
}

static void sort(struct entry *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, compare_entries);
    uint64_t reach = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t last = entries[i].base + (entries[i].place->size - 1);
        reach = last > reach ? last : reach;
        entries[i].reach = reach;
    }
}

static size_t count_up_to(const struct entry *entries, size_t count, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (entries[middle].base <= address) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

/* Two that are known only from later events both seem to have been there from the start. */
static bool goes_before(const struct range *range, const struct range *other)
{
    return other == NULL || range->from_ns > other->from_ns ||
           (range->from_ns == other->from_ns && range->until_ns < other->until_ns);
}

const struct range *ranges_find_address(struct ranges *ranges, uint64_t space, uint64_t address,
                                        int64_t at_ns)
{
    struct index *index = map_find(&ranges->indexes, &space, sizeof space);
    size_t count = 0;
    struct entry *entries = entries_of(index, &count);
    if (count == 0) {
        return NULL;
    }
    if (!index->is_sorted) {
        sort(entries, count);
        index->is_sorted = true;
    }
    const struct range *best = NULL;
    for (size_t i = count_up_to(entries, count, address); i-- > 0 && entries[i].reach >= address;) {
        const struct range *range = begun_by(entries[i].place, at_ns);
        if (range != NULL && at_ns <= range->until_ns && address - range->base < range->size &&
            goes_before(range, best)) {
            best = range;
        }
    }
    return best;
}

void ranges_end_space(struct ranges *ranges, uint64_t space, int64_t at_ns)
{
    size_t count = 0;
    struct entry *entries = entries_of(map_find(&ranges->indexes, &space, sizeof space), &count);
    for (size_t i = 0; i < count; i++) {
        struct range *range = entries[i].place->latest;
        range->until_ns = at_ns < range->until_ns ? at_ns : range->until_ns;
    }
}

static void drop_empty_entries(struct ranges *ranges, struct index *index)
{
    size_t count = 0;
    size_t kept = 0;
    struct entry *entries = entries_of(index, &count);
    for (size_t i = 0; i < count; i++) {
        if (entries[i].place->latest != NULL) {
            entries[kept++] = entries[i];
        }
    }
    buffer_truncate(&index->entries, kept * sizeof *entries);
    if (kept == 0) {
        buffer_deinit(&index->entries);
        map_remove(&ranges->indexes, index);
    }
}

void ranges_forget(struct ranges *ranges, int64_t before_ns)
{
    for (struct place *at = map_oldest(&ranges->places); at != NULL; at = map_newer(at)) {
        struct range **link = &at->latest;
        while (*link != NULL && (*link)->until_ns >= before_ns) {
            link = &(*link)->earlier;
        }
        release_from(ranges, link);
    }
    for (struct index *at = map_oldest(&ranges->indexes), *next = NULL; at != NULL; at = next) {
        next = map_newer(at);
        drop_empty_entries(ranges, at);
    }
    for (struct place *at = map_oldest(&ranges->places), *next = NULL; at != NULL; at = next) {
        next = map_newer(at);
        if (at->latest == NULL) {
            map_remove(&ranges->places, at);
        }
    }
}
