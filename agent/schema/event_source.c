#include "schema/event_source.h"

#include "base/mem.h"
#include "schema/manifest.h"

enum { FORMAT_XML = 1, MAGIC = 0x5B, ENTRY_BYTES = 96 /* About what a map spends on one. */ };

enum { MAX_SPARE_BYTES = 256 * 1024 };

struct sender {
    struct guid provider;
    uint32_t pid;
    uint32_t session;
};

struct partial {
    struct buffer text;
    uint16_t chunk_count;
    uint16_t next_chunk;
    bool is_refused; /* It has been counted, and its other chunks are passed over. */
};

struct manifest {
    struct schema_set set; /* First, so that its address is that of the entry. */
    bool is_valid;
};

static struct sender sender_of(const struct event *event)
{
    return (struct sender){*event->provider, event->pid, event->session};
}

void event_sources_init(struct event_sources *sources)
{
    *sources = (struct event_sources){0};
    map_init(&sources->partial, sizeof(struct partial));
    map_init(&sources->manifests, sizeof(struct manifest));
    map_init(&sources->senders, sizeof(const struct schema_set *));
    quota_init(&sources->quota, EVENT_SOURCE_MAX_MANIFESTS, EVENT_SOURCE_MAX_BYTES);
}

void event_sources_deinit(struct event_sources *sources)
{
    for (struct partial *at = map_oldest(&sources->partial); at != NULL; at = map_newer(at)) {
        buffer_deinit(&at->text);
    }
    for (struct manifest *at = map_oldest(&sources->manifests); at != NULL; at = map_newer(at)) {
        schema_set_deinit(&at->set);
    }
    buffer_deinit(&sources->spare);
    map_deinit(&sources->partial);
    map_deinit(&sources->manifests);
    map_deinit(&sources->senders);
    quota_deinit(&sources->quota);
}

static void release_text(struct event_sources *sources, struct partial *partial)
{
    struct buffer *text = &partial->text;
    sources->partial_bytes -= text->length;
    if (sources->spare.data == NULL && !text->failed && text->capacity <= MAX_SPARE_BYTES) {
        buffer_truncate(text, 0);
        sources->spare = *text;
        *text = (struct buffer){0};
    }
    buffer_deinit(text);
}

static void refuse(struct event_sources *sources, struct partial *partial)
{
    sources->refused += !partial->is_refused;
    partial->is_refused = true;
    release_text(sources, partial);
}

static void abandon(struct event_sources *sources, struct partial *partial)
{
    refuse(sources, partial);
    map_remove(&sources->partial, partial);
}

/* Returns NULL when memory runs out. */
static struct partial *find_partial(struct event_sources *sources, const struct sender *sender,
                                    uint16_t index, uint16_t count)
{
    struct partial *partial = map_find(&sources->partial, sender, sizeof *sender);
    if (partial != NULL && index > 0) {
        map_touch(&sources->partial, partial);
        return partial;
    }
    if (partial != NULL) {
        abandon(sources, partial);
    } else if (sources->partial.count == EVENT_SOURCE_MAX_PARTIAL) {
        abandon(sources, map_oldest(&sources->partial));
    }
    partial = map_insert(&sources->partial, sender, sizeof *sender);
    if (partial != NULL) {
        partial->chunk_count = count;
    }
    /* The limits count no unused room, so only one text at a time may have much. */
    if (partial != NULL && sources->partial.count == 1) {
        partial->text = sources->spare;
        sources->spare = (struct buffer){0};
    }
    return partial;
}

/* `partial` is the newest, so making room never removes it. */
static bool append(struct event_sources *sources, struct partial *partial, struct cursor text)
{
    if (partial->text.length + text.left > EVENT_SOURCE_MAX_TEXT_BYTES) {
        return false;
    }
    while (sources->partial_bytes + text.left >
           EVENT_SOURCE_MAX_TEXT_BYTES +
               mem_scale(EVENT_SOURCE_MAX_PARTIAL_BYTES - EVENT_SOURCE_MAX_TEXT_BYTES)) {
        abandon(sources, map_oldest(&sources->partial));
    }
    size_t before = partial->text.length;
    buffer_append(&partial->text, text.next, text.left);
    sources->partial_bytes += partial->text.length - before;
    return !partial->text.failed;
}

/* False only when memory runs out. */
static bool parse(struct manifest *manifest, const char *text, size_t length)
{
    struct xml_input input = {"manifest", text, length, EVENT_SOURCE_MAX_ELEMENTS};
    struct schema_set *set = &manifest->set;
    struct error err;
    size_t provider_count = 0;
    schema_set_init(set);
    manifest->is_valid =
        manifest_parse(set, SCHEMA_SOURCE_EVENT_SOURCE, &input, &provider_count, &err);
    if (!manifest->is_valid) {
        schema_set_deinit(set);
        schema_set_init(set);
    }
    return manifest->is_valid || err.kind != ERROR_KIND_MEMORY;
}

static size_t set_bytes(const struct schema_set *set)
{
    return set->arena.bytes + (set->schemas.count + set->providers.count) * ENTRY_BYTES;
}

/* Texts are told apart by 128 bits of a keyed hash, which no sender can predict. That spares
 * keeping them. */
static const struct schema_set *share(struct event_sources *sources, const struct guid *provider,
                                      const struct buffer *text)
{
    size_t length = text->length;
    while (length > 0 && text->data[length - 1] == '\0') {
        length--;
    }
    struct hash_key key = hash_random_key();
    struct hash_key other = {key.k1, ~key.k0};
    uint64_t digest[] = {hash_bytes(&key, text->data, length),
                         hash_bytes(&other, text->data, length)};

    struct manifest *manifest = map_find(&sources->manifests, digest, sizeof digest);
    if (manifest == NULL) {
        struct quota_use *account = quota_admit(&sources->quota, provider);
        manifest = account == NULL ? NULL : map_insert(&sources->manifests, digest, sizeof digest);
        if (manifest == NULL) {
            return NULL;
        }
        if (!parse(manifest, text->data, length)) {
            map_remove(&sources->manifests, manifest);
            return NULL;
        }
        quota_charge(&sources->quota, account, set_bytes(&manifest->set));
    }
    return manifest->is_valid ? &manifest->set : NULL;
}

/* Without a set, it forgets the sender's earlier manifest: the process id may have been reused. */
static bool bind_sender(struct event_sources *sources, const struct sender *sender,
                        const struct schema_set *set)
{
    const struct schema_set **slot = map_find(&sources->senders, sender, sizeof *sender);
    if (slot != NULL) {
        map_remove(&sources->senders, slot);
    }
    if (set == NULL || schema_set_provider_name(set, &sender->provider) == NULL) {
        return false;
    }
    if (sources->senders.count == EVENT_SOURCE_MAX_SENDERS) {
        map_remove(&sources->senders, map_oldest(&sources->senders));
    }
    slot = map_insert(&sources->senders, sender, sizeof *sender);
    if (slot != NULL) {
        *slot = set;
    }
    return slot != NULL;
}

static void finish(struct event_sources *sources, const struct sender *sender,
                   struct partial *partial)
{
    const struct schema_set *set =
        partial->is_refused ? NULL : share(sources, &sender->provider, &partial->text);
    if (!bind_sender(sources, sender, set)) {
        refuse(sources, partial);
    }
    release_text(sources, partial);
    map_remove(&sources->partial, partial);
}

bool event_sources_add_chunk(struct event_sources *sources, const struct event *chunk)
{
    struct cursor payload = cursor_over(chunk->payload, chunk->payload_size);
    uint8_t format = cursor_u8(&payload);
    cursor_take(&payload, 2); /* The format's version. */
    uint8_t magic = cursor_u8(&payload);
    uint16_t count = cursor_u16le(&payload);
    uint16_t index = cursor_u16le(&payload);
    bool is_valid = !payload.overrun && format == FORMAT_XML && magic == MAGIC && index < count;

    struct sender sender = sender_of(chunk);
    struct partial *partial = is_valid ? find_partial(sources, &sender, index, count) : NULL;
    if (partial == NULL) {
        sources->refused++;
        return false;
    }
    bool is_expected = index == partial->next_chunk++ && count == partial->chunk_count;
    if (partial->is_refused || !is_expected || !append(sources, partial, payload)) {
        refuse(sources, partial);
    }
    if (index + 1 < count) {
        return false;
    }
    finish(sources, &sender, partial);
    return true;
}

const struct schema_set *event_sources_find(struct event_sources *sources,
                                            const struct event *event)
{
    struct sender sender = sender_of(event);
    const struct schema_set **slot = map_find(&sources->senders, &sender, sizeof sender);
    if (slot == NULL) {
        return NULL;
    }
    map_touch(&sources->senders, slot);
    return *slot;
}

const struct schema_set *event_sources_next(const struct event_sources *sources,
                                            const struct schema_set *set)
{
    return set == NULL ? map_oldest(&sources->manifests) : map_newer(set);
}
