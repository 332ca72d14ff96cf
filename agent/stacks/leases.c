#include "stacks/leases.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/mem.h"

enum { LEASE_OVERHEAD = 128 }; /* What the maps and the index spend on a lease, roughly. */

struct place {
    struct lease *latest;
    uint64_t size; /* Of its largest lease. */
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

void leases_init(struct leases *leases, size_t max_bytes)
{
    *leases = (struct leases){.max_bytes = max_bytes};
    map_init(&leases->places, sizeof(struct place));
    map_init(&leases->indexes, sizeof(struct index));
}

static size_t lease_bytes(const char *name)
{
    return sizeof(struct lease) + strlen(name) + 1;
}

static void release_from(struct leases *leases, struct lease **link)
{
    while (*link != NULL) {
        struct lease *lease = *link;
        *link = lease->earlier;
        leases->bytes -= lease_bytes(lease->name) + LEASE_OVERHEAD;
        mem_free(lease);
    }
}

void leases_deinit(struct leases *leases)
{
    for (struct place *at = map_oldest(&leases->places); at != NULL; at = map_newer(at)) {
        release_from(leases, &at->latest);
    }
    for (struct index *at = map_oldest(&leases->indexes); at != NULL; at = map_newer(at)) {
        buffer_deinit(&at->entries);
    }
    map_deinit(&leases->places);
    map_deinit(&leases->indexes);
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

static bool widen(struct leases *leases, struct lease_place key, struct place *place, uint64_t size)
{
    struct index *index = find_or_insert(&leases->indexes, &key.space, sizeof key.space);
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

struct lease *leases_add(struct leases *leases, struct lease_place place, uint64_t size,
                         const char *name, int64_t from_ns)
{
    size_t bytes = lease_bytes(name);
    bool fits = leases->bytes + bytes + LEASE_OVERHEAD <= leases->max_bytes &&
                (size == 0 || size - 1 <= UINT64_MAX - place.base);
    struct lease *lease = fits ? mem_alloc(bytes) : NULL;
    struct place *at = lease == NULL ? NULL : find_or_insert(&leases->places, &place, sizeof place);
    if (at == NULL || (size > at->size && !widen(leases, place, at, size))) {
        mem_free(lease);
        leases->refused++;
        return NULL;
    }
    *lease = (struct lease){at->latest, place.base, size, from_ns, INT64_MAX, 0};
    memcpy(lease->name, name, bytes - sizeof *lease);
    at->latest = lease;
    leases->bytes += bytes + LEASE_OVERHEAD;
    return lease;
}

static struct lease *begun_by(const struct place *place, int64_t at_ns)
{
    struct lease *lease = place == NULL ? NULL : place->latest;
    while (lease != NULL && lease->from_ns > at_ns) {
        lease = lease->earlier;
    }
    return lease;
}

struct lease *leases_find_id(const struct leases *leases, struct lease_place place, int64_t at_ns)
{
    return begun_by(map_find(&leases->places, &place, sizeof place), at_ns);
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
static bool goes_before(const struct lease *lease, const struct lease *other)
{
    return other == NULL || lease->from_ns > other->from_ns ||
           (lease->from_ns == other->from_ns && lease->until_ns < other->until_ns);
}

const struct lease *leases_find_address(struct leases *leases, uint64_t space, uint64_t address,
                                        int64_t at_ns)
{
    struct index *index = map_find(&leases->indexes, &space, sizeof space);
    size_t count = 0;
    struct entry *entries = entries_of(index, &count);
    if (count == 0) {
        return NULL;
    }
    if (!index->is_sorted) {
        sort(entries, count);
        index->is_sorted = true;
    }
    const struct lease *best = NULL;
    for (size_t i = count_up_to(entries, count, address); i-- > 0 && entries[i].reach >= address;) {
        const struct lease *lease = begun_by(entries[i].place, at_ns);
        if (lease != NULL && at_ns <= lease->until_ns && address - lease->base < lease->size &&
            goes_before(lease, best)) {
            best = lease;
        }
    }
    return best;
}

void leases_end_space(struct leases *leases, uint64_t space, int64_t at_ns)
{
    size_t count = 0;
    struct entry *entries = entries_of(map_find(&leases->indexes, &space, sizeof space), &count);
    for (size_t i = 0; i < count; i++) {
        struct lease *lease = entries[i].place->latest;
        lease->until_ns = at_ns < lease->until_ns ? at_ns : lease->until_ns;
    }
}

static void drop_empty_entries(struct leases *leases, struct index *index)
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
        map_remove(&leases->indexes, index);
    }
}

void leases_forget(struct leases *leases, int64_t before_ns)
{
    for (struct place *at = map_oldest(&leases->places); at != NULL; at = map_newer(at)) {
        struct lease **link = &at->latest;
        while (*link != NULL && (*link)->until_ns >= before_ns) {
            link = &(*link)->earlier;
        }
        release_from(leases, link);
    }
    for (struct index *at = map_oldest(&leases->indexes), *next = NULL; at != NULL; at = next) {
        next = map_newer(at);
        drop_empty_entries(leases, at);
    }
    for (struct place *at = map_oldest(&leases->places), *next = NULL; at != NULL; at = next) {
        next = map_newer(at);
        if (at->latest == NULL) {
            map_remove(&leases->places, at);
        }
    }
}
