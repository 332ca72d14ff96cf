#include "etw/lookup.h"

#include "base/mem.h"
#include "base/thread.h"
#include "etw/answer.h"
#include "schema/learnt.h"

enum { RECORD_HEADER_BYTES = 80 };

#define PARTING_NS NS_PER_SECOND
#define NAP_NS (60 * NS_PER_MINUTE)

enum lookup_stage { LOOKUP_FREE, LOOKUP_ASKED, LOOKUP_ANSWERED };

/* It belongs to the answering thread while it is LOOKUP_ASKED. */
struct lookup_question {
    _Atomic enum lookup_stage stage;
    int64_t asked_ns;
    struct schema_key key;
    struct etw_record record;
    void *payload;
    uint32_t code;
    struct answer answer;
};

/* An abandoned desk is the answering thread's to free, and its reader is gone. */
enum desk_state { DESK_OPEN, DESK_IN_TDH, DESK_CLOSED, DESK_ABANDONED };

struct lookup_desk {
    _Atomic enum desk_state state;
    atomic_bool should_close;
    struct wakeup wakeup;
    struct wakeup *reader;
    struct lookup_question questions[LOOKUP_MAX_OPEN];
};

static void free_question(struct lookup_question *question)
{
    answer_deinit(&question->answer);
    mem_free(question->payload);
    question->payload = NULL;
    question->stage = LOOKUP_FREE;
}

static void destroy_desk(struct lookup_desk *desk)
{
    for (size_t i = 0; i < LOOKUP_MAX_OPEN; i++) {
        free_question(&desk->questions[i]);
    }
    wakeup_deinit(&desk->wakeup);
    mem_free(desk);
}

static bool leave_tdh(struct lookup_desk *desk, enum desk_state state)
{
    enum desk_state expected = DESK_IN_TDH;
    return atomic_compare_exchange_strong(&desk->state, &expected, state);
}

static void answer_questions(void *context)
{
    struct lookup_desk *desk = context;
    for (; !desk->should_close; wakeup_wait(&desk->wakeup, NAP_NS)) {
        for (size_t i = 0; i < LOOKUP_MAX_OPEN; i++) {
            struct lookup_question *question = &desk->questions[i];
            if (question->stage != LOOKUP_ASKED) {
                continue;
            }
            desk->state = DESK_IN_TDH;
            question->code = answer_ask(&question->answer, ETW_ASK_EVENT_SCHEMA, &question->record);
            if (!leave_tdh(desk, DESK_OPEN)) {
                destroy_desk(desk);
                return;
            }
            question->stage = LOOKUP_ANSWERED;
            wakeup_raise(desk->reader);
        }
    }
    desk->state = DESK_CLOSED;
}

bool lookup_init(struct lookup *lookup, struct catalog *catalog, struct wakeup *reader,
                 struct error *err)
{
    struct lookup_desk *desk = mem_zalloc(sizeof *desk);
    if (desk == NULL) {
        return error_no_memory(err);
    }
    desk->reader = reader;
    if (!wakeup_init(&desk->wakeup, err) ||
        !thread_start(&lookup->thread, answer_questions, desk, "asking TDH", err)) {
        destroy_desk(desk);
        return false;
    }
    lookup->catalog = catalog;
    lookup->desk = desk;
    map_init(&lookup->kinds, sizeof(struct lookup_question *));
    return true;
}

void lookup_deinit(struct lookup *lookup)
{
    struct lookup_desk *desk = lookup->desk;
    if (desk == NULL) {
        return;
    }
    map_deinit(&lookup->kinds);
    desk->should_close = true;
    wakeup_raise(&desk->wakeup);
    for (uint64_t began_ns = uv_hrtime(); desk->state != DESK_CLOSED; uv_sleep(1)) {
        if (uv_hrtime() - began_ns > PARTING_NS && leave_tdh(desk, DESK_ABANDONED)) {
            (void)uv_thread_detach(&lookup->thread);
            return;
        }
    }
    (void)uv_thread_join(&lookup->thread);
    destroy_desk(desk);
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
        struct lookup_question *question = &lookup->desk->questions[i];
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
        struct lookup_question *question = &lookup->desk->questions[i];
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
        wakeup_raise(&lookup->desk->wakeup);
        return question;
    }
    return NULL;
}

/* Answers come one at a time, so none is worth waiting for behind one that is overdue. */
static bool is_stuck(const struct lookup_desk *desk, int64_t now_ns)
{
    for (size_t i = 0; i < LOOKUP_MAX_OPEN; i++) {
        const struct lookup_question *question = &desk->questions[i];
        if (question->stage == LOOKUP_ASKED && now_ns - question->asked_ns >= LOOKUP_MAX_WAIT_NS) {
            return true;
        }
    }
    return false;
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
    return is_stuck(lookup->desk, now_ns) ? LOOKUP_MISSED : LOOKUP_WAITING;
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
