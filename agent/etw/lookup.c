#include "etw/lookup.h"

#include "base/mem.h"
#include "schema/learnt.h"

enum { RECORD_HEADER_BYTES = 80 };

void lookup_init(struct lookup *lookup, struct catalog *catalog, struct wakeup *controller)
{
    lookup->catalog = catalog;
    lookup->controller = controller;
    map_init(&lookup->kinds, sizeof(struct lookup_question *));
}

static void free_question(struct lookup_question *question)
{
    answer_deinit(&question->answer);
    mem_free(question->payload);
    question->payload = NULL;
    question->stage = LOOKUP_FREE;
}

void lookup_deinit(struct lookup *lookup)
{
    for (size_t i = 0; i < LOOKUP_MAX_OPEN; i++) {
        free_question(&lookup->questions[i]);
    }
    map_deinit(&lookup->kinds);
}

void lookup_change_catalog(struct lookup *lookup, struct catalog *catalog)
{
    lookup->catalog = catalog;
    memset(lookup->settled, 0, sizeof lookup->settled);
    for (struct lookup_question **open = map_oldest(&lookup->kinds); open != NULL;) {
        struct lookup_question **next = map_newer(open);
        if (*open == NULL) {
            map_remove(&lookup->kinds, open);
        }
        open = next;
    }
}

/* A failure settles a kind too. */
static void take_answers(struct lookup *lookup)
{
    for (size_t i = 0; i < LOOKUP_MAX_OPEN; i++) {
        struct lookup_question *question = &lookup->questions[i];
        if (question->stage != LOOKUP_ANSWERED) {
            continue;
        }
        const struct schema_key *key = &question->key;
        if (question->code == ETW_OK) {
            struct event kind = {.provider = &key->provider,
                                 .id = key->id,
                                 .version = key->version,
                                 .kind = (uint8_t)key->kind};
            catalog_add_host_schema(lookup->catalog, &kind, question->answer.bytes);
        }
        struct lookup_question **open = map_find(&lookup->kinds, key, sizeof *key);
        *open = NULL;
        free_question(question);
    }
}

static struct etw_record record_of(const struct event *event, const void *payload)
{
    bool is_classic = event->kind == EVENT_KIND_CLASSIC;
    return (struct etw_record){
        .size = RECORD_HEADER_BYTES,
        .flags = (uint16_t)((is_classic ? ETW_RECORD_CLASSIC : 0) |
                            (event->pointer_size == 4 ? ETW_RECORD_32_BIT : ETW_RECORD_64_BIT)),
        .tid = event->tid,
        .pid = event->pid,
        .stamp = event->stamp,
        .provider = *event->provider,
        .id = is_classic ? 0 : event->id,
        .version = (uint8_t)event->version,
        .channel = event->channel,
        .level = event->level,
        .opcode = event->opcode,
        .task = event->task,
        .keywords = event->keywords,
        .payload_size = (uint16_t)event->payload_size,
        .payload = payload,
    };
}

/* The question has its own copy of the event, which may have to go on before the answer comes. */
static struct lookup_question *ask(struct lookup *lookup, const struct schema_key *key,
                                   const struct event *event, int64_t now_ns)
{
    for (size_t i = 0; i < LOOKUP_MAX_OPEN; i++) {
        struct lookup_question *question = &lookup->questions[i];
        if (question->stage != LOOKUP_FREE) {
            continue;
        }
        question->payload = mem_alloc(event->payload_size);
        if (question->payload == NULL) {
            return NULL;
        }
        memcpy(question->payload, event->payload, event->payload_size);
        question->record = record_of(event, question->payload);
        question->key = *key;
        question->asked_ns = now_ns;
        question->stage = LOOKUP_ASKED;
        wakeup_raise(lookup->controller);
        return question;
    }
    return NULL;
}

static enum lookup_result check_kind(struct lookup *lookup, const struct schema_key *key,
                                     const struct event *event, int64_t now_ns)
{
    take_answers(lookup);
    if (event->id == EVENT_SOURCE_CHUNK_ID || !catalog_lacks_host_schema(lookup->catalog, event)) {
        return LOOKUP_SETTLED;
    }
    struct lookup_question **open = map_find(&lookup->kinds, key, sizeof *key);
    if (open == NULL) {
        open = lookup->kinds.count < LOOKUP_MAX_KINDS ? map_insert(&lookup->kinds, key, sizeof *key)
                                                      : NULL;
        if (open == NULL) {
            return LOOKUP_MISSED;
        }
        *open = ask(lookup, key, event, now_ns);
        if (*open == NULL) {
            map_remove(&lookup->kinds, open);
            return LOOKUP_MISSED;
        }
    }
    if (*open == NULL) {
        return LOOKUP_SETTLED;
    }
    return now_ns - (*open)->asked_ns < LOOKUP_MAX_WAIT_NS ? LOOKUP_WAITING : LOOKUP_MISSED;
}

enum lookup_result lookup_check(struct lookup *lookup, const struct event *event, int64_t now_ns)
{
    if (event->kind != EVENT_KIND_MANIFEST && event->kind != EVENT_KIND_CLASSIC) {
        return LOOKUP_SETTLED;
    }
    struct schema_key key = {*event->provider, event->id, event->version, event->kind, 0};
    uint64_t selector = (uint64_t)event->version << 16 | event->id;
    struct schema_key *cached =
        &lookup->settled[learnt_cache_index(event->provider, selector, LOOKUP_CACHE_BITS)];
    if (memcmp(cached, &key, sizeof key) == 0) {
        return LOOKUP_SETTLED;
    }
    enum lookup_result result = check_kind(lookup, &key, event, now_ns);
    if (result == LOOKUP_SETTLED) {
        *cached = key;
    }
    return result;
}

bool lookup_serve(struct lookup *lookup)
{
    bool has_answered = false;
    for (size_t i = 0; i < LOOKUP_MAX_OPEN; i++) {
        struct lookup_question *question = &lookup->questions[i];
        if (question->stage == LOOKUP_ASKED) {
            question->code = answer_ask(&question->answer, ETW_ASK_EVENT_SCHEMA, &question->record);
            question->stage = LOOKUP_ANSWERED;
            has_answered = true;
        }
    }
    return has_answered;
}
