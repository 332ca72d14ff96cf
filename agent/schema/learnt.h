/* learnt.h: the schemas and provider names that events themselves carry. All of it is untrusted
 * and bounded, and a repeat costs no memory. */
#ifndef SCHEMA_LEARNT_H
#define SCHEMA_LEARNT_H

#include "base/buffer.h"
#include "event/sieve.h"
#include "schema/event_source.h"
#include "schema/map_store.h"
#include "schema/schema_store.h"

enum {
    LEARNT_MAX_BINDINGS = 32768, /* Pairs of a trace and an event that it has a schema for. */
    LEARNT_MAX_NAMES = 4096,
    LEARNT_CACHE_BITS = 8,
    LEARNT_ANY_SESSION = UINT16_MAX, /* In a key: whichever trace described the event last. */
};

struct learnt {
    uint64_t generation; /* Changes whenever an event may have got another schema. */
    uint64_t refused;    /* Besides those that the parts below count. */
    bool ignores_embedded;

    struct schema_store embedded;
    struct map_store maps;
    struct map bindings; /* struct schema_key -> const struct schema *, one of `embedded` */
    struct event_sources event_sources;

    struct schema_store tracelogging; /* Described by the provider's GUID, then the metadata. */
    struct buffer description;
    const struct stored_schema *recent[1 << LEARNT_CACHE_BITS];

    struct map names; /* struct guid -> const char * */
    struct arena name_texts;
    struct guid named[1 << LEARNT_CACHE_BITS]; /* Providers whose traits need no second look. */
};

/* Spreads what is cheap to read over a cache. A collision costs only a lookup in a map. */
static inline size_t learnt_cache_index(const struct guid *provider, uint64_t more, unsigned bits)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    return (size_t)(((load_u64le(provider->bytes) * golden_ratio + more) * golden_ratio) >>
                    (64 - bits));
}

/* `learnt` must be zeroed. */
void learnt_init(struct learnt *learnt);
void learnt_deinit(struct learnt *learnt);

void learnt_observe(struct learnt *learnt, const struct event *event);

/* Adds the events without extended data that learnt_observe reads. */
void learnt_add_interest(struct sieve *sieve);

/* Each returns NULL if there is none. */
const struct schema *learnt_find_embedded(const struct learnt *learnt, struct schema_key key);
const struct schema *learnt_find_tracelogging(struct learnt *learnt, const struct event *event);
const char *learnt_provider_name(const struct learnt *learnt, const struct guid *guid);

uint64_t learnt_refused_count(const struct learnt *learnt);

#endif
