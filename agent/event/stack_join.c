#include "event/stack_join.h"

#include "base/mem.h"
#include "event/classes.h"

enum {
    WALK_STACK = 32,
    WALK_KEY_CREATE = 34,
    WALK_KEY_RUNDOWN = 36,
    WALK_KERNEL_KEY = 37,
    WALK_USER_KEY = 38,
    PERF_INFO_SAMPLE = 46,
    PERF_INFO_COUNTER_SAMPLE = 47,
};

enum {
    MAX_TWINS = 8,       /* Events of one thread that have the same stamp and a stack each. */
    ENTRY_OVERHEAD = 64, /* What a map spends on an entry besides its value, roughly. */
    BY_CPU = UINT32_C(1) << 30, /* In place of a twin's number. */
};

/* Merging adds these records with the stamp and thread of the event that they describe. */
static const struct guid image_id = GUID_INIT(0xb3e675d7, 0x2554, 0x4f18, 0x830b, 0x2762732560de);
static const struct guid metadata = GUID_INIT(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671);

/* Frames, or a stand-in for a half that is yet to come. Owners share it. */
struct half {
    size_t references;
    struct half **slot;  /* Its entry in `awaited`, while it waits. */
    struct half *actual; /* What it stood in for. */
    bool is_key;
    size_t count;
    uint64_t frames[];
};

enum await_kind { AWAIT_KEY, AWAIT_THREAD, AWAIT_MATCH };

struct await_key {
    uint64_t kind;
    uint64_t id;
};

struct owner_key {
    int64_t stamp;
    uint32_t id; /* A thread, or a CPU. */
    uint32_t twin;
};

/* An entry BY_CPU has no halves. It names the thread for events whose header lacks one. */
struct owner {
    int64_t noted_ns;
    struct half *inner;
    struct half *outer;
    uint32_t pid;
    uint32_t tid;
    bool has_own_outer; /* Otherwise `outer` is the next user half of the same thread. */
    bool is_settled;
};

/* A half as a record has it. */
struct part {
    int64_t stamp;
    uint32_t pid;
    uint32_t tid;
    struct await_key link; /* What its two halves have in common. */
    struct cursor data;    /* Frames, or a key. */
    size_t pointer_size;
    bool is_key;
    bool is_user;  /* It has no kernel frames. */
    bool is_whole; /* No other half follows. */
};

void stack_join_init(struct stack_join *join)
{
    *join = (struct stack_join){0};
    map_init(&join->owners, sizeof(struct owner));
    map_init(&join->awaited, sizeof(struct half *));
}

void stack_join_deinit(struct stack_join *join)
{
    stack_join_expire(join, INT64_MAX);
    map_deinit(&join->owners);
    map_deinit(&join->awaited);
}

static size_t half_bytes(size_t count)
{
    return sizeof(struct half) + count * sizeof(uint64_t);
}

static struct half *create_half(struct stack_join *join, size_t count)
{
    struct half *half = mem_alloc(half_bytes(count));
    if (half != NULL) {
        *half = (struct half){.references = 1, .count = count};
        join->bytes += half_bytes(count) + ENTRY_OVERHEAD;
    }
    return half;
}

static void release(struct stack_join *join, struct half *half)
{
    while (half != NULL && --half->references == 0) {
        struct half *actual = half->actual;
        if (half->slot != NULL) {
            map_remove(&join->awaited, half->slot);
        }
        join->bytes -= half_bytes(half->count) + ENTRY_OVERHEAD;
        mem_free(half);
        half = actual;
    }
}

static struct half *await_half(struct stack_join *join, struct await_key key)
{
    struct half **slot = map_find(&join->awaited, &key, sizeof key);
    if (slot != NULL) {
        (*slot)->references++;
        return *slot;
    }
    struct half *half = create_half(join, 0);
    slot = half == NULL ? NULL : map_insert(&join->awaited, &key, sizeof key);
    if (slot == NULL) {
        release(join, half);
        return NULL;
    }
    half->slot = slot;
    half->is_key = key.kind == AWAIT_KEY;
    *slot = half;
    return half;
}

/* Ends a wait, so that the next use of `key` starts another. `actual` may be NULL. */
static void deliver(struct stack_join *join, struct await_key key, struct half *actual)
{
    struct half **slot = map_find(&join->awaited, &key, sizeof key);
    if (slot == NULL) {
        return;
    }
    if (actual != NULL) {
        actual->references++;
    }
    (*slot)->actual = actual;
    (*slot)->slot = NULL;
    map_remove(&join->awaited, slot);
}

static uint64_t take_pointer(struct cursor *data, size_t pointer_size)
{
    return pointer_size == 8 ? cursor_u64le(data) : cursor_u32le(data);
}

static size_t count_frames(struct cursor data, size_t pointer_size)
{
    size_t count = data.left / pointer_size;
    return count < STACK_MAX_HALF_FRAMES ? count : STACK_MAX_HALF_FRAMES;
}

static void read_frames(struct cursor data, size_t pointer_size, uint64_t *frames)
{
    for (size_t i = 0, count = count_frames(data, pointer_size); i < count; i++) {
        frames[i] = take_pointer(&data, pointer_size);
    }
}

static struct half *copy_frames(struct stack_join *join, struct cursor data, size_t pointer_size)
{
    struct half *half = create_half(join, count_frames(data, pointer_size));
    if (half != NULL) {
        read_frames(data, pointer_size, half->frames);
    }
    return half;
}

/* Kernel addresses have their top bit set. False if the part holds nothing. */
static bool classify(struct part *part)
{
    size_t count = part->data.left / part->pointer_size;
    if (part->data.overrun || count == 0) {
        return false;
    }
    if (!part->is_key) {
        part->is_user = part->data.next[part->pointer_size - 1] < 0x80;
        part->is_whole = !part->is_user && part->data.next[count * part->pointer_size - 1] < 0x80;
    }
    return true;
}

/* Every CPU has an idle thread with the id 0, and they are often sampled at the same stamp. */
static uint32_t distinct_thread(uint32_t tid, const struct event *event)
{
    return tid == 0 ? UINT32_C(1) << 31 | event->cpu : tid;
}

static struct owner *find_owner(const struct stack_join *join, struct owner_key key)
{
    return map_find(&join->owners, &key, sizeof key);
}

static struct owner *add_owner(struct stack_join *join, struct owner_key key, int64_t noted_ns)
{
    struct owner *owner = map_insert(&join->owners, &key, sizeof key);
    if (owner != NULL) {
        owner->noted_ns = noted_ns;
        join->bytes += sizeof *owner + ENTRY_OVERHEAD;
    }
    return owner;
}

/* The first event of the part's stamp and thread that lacks such a half. */
static struct owner *claim_owner(struct stack_join *join, const struct part *part, int64_t noted_ns)
{
    for (struct owner_key key = {part->stamp, part->tid, 0}; key.twin < MAX_TWINS; key.twin++) {
        struct owner *owner = find_owner(join, key);
        if (owner == NULL) {
            return add_owner(join, key, noted_ns);
        }
        if (part->is_user ? !owner->has_own_outer : owner->inner == NULL) {
            return owner;
        }
    }
    return NULL;
}

static void add_part(struct stack_join *join, struct part *part, int64_t noted_ns)
{
    struct half *half = NULL;
    if (part->is_key) {
        uint64_t key = take_pointer(&part->data, part->pointer_size);
        half = await_half(join, (struct await_key){AWAIT_KEY, key});
    } else {
        half = copy_frames(join, part->data, part->pointer_size);
    }
    if (part->is_user) {
        deliver(join, part->link, half);
    }
    struct owner *owner = half == NULL ? NULL : claim_owner(join, part, noted_ns);
    if (owner == NULL) {
        release(join, half);
        join->refused++;
        return;
    }
    owner->pid = part->pid;
    if (part->is_user) {
        release(join, owner->outer);
        owner->outer = half;
        owner->has_own_outer = true;
    } else {
        owner->inner = half;
        owner->has_own_outer |= part->is_whole;
        if (!owner->has_own_outer) {
            owner->outer = await_half(join, part->link);
            join->refused += owner->outer == NULL;
        }
    }
}

static void note_definition(struct stack_join *join, const struct event *event)
{
    struct cursor data = cursor_over(event->payload, event->payload_size);
    struct await_key key = {AWAIT_KEY, take_pointer(&data, event->pointer_size)};
    if (!data.overrun && map_find(&join->awaited, &key, sizeof key) != NULL) {
        struct half *half = copy_frames(join, data, event->pointer_size);
        deliver(join, key, half);
        release(join, half);
    }
}

/* The first half is written at once, and so on the CPU of its event. */
static void note_cpu(struct stack_join *join, const struct event *event, const struct part *part)
{
    struct owner_key key = {part->stamp, event->cpu, BY_CPU};
    if (find_owner(join, key) != NULL) {
        return;
    }
    struct owner *alias = add_owner(join, key, event_time(event));
    if (alias != NULL) {
        alias->tid = part->tid;
        alias->is_settled = true;
    }
}

static void note_walk(struct stack_join *join, const struct event *event)
{
    struct part part = {
        .data = cursor_over(event->payload, event->payload_size),
        .pointer_size = event->pointer_size,
        .is_key = event->opcode != WALK_STACK,
        .is_user = event->opcode == WALK_USER_KEY,
    };
    part.stamp = (int64_t)cursor_u64le(&part.data);
    part.pid = cursor_u32le(&part.data);
    part.tid = distinct_thread(cursor_u32le(&part.data), event);
    part.link = (struct await_key){AWAIT_THREAD, (uint64_t)part.pid << 32 | part.tid};
    if (!classify(&part)) {
        join->refused++;
        return;
    }
    if (find_owner(join, (struct owner_key){part.stamp, part.tid, 0}) == NULL) {
        note_cpu(join, event, &part);
    }
    add_part(join, &part, event_time(event));
}

static bool find_attached(const struct event *event, struct part *part)
{
    struct cursor chain = cursor_over(event->extended, event->extended_size);
    struct cursor data;
    uint16_t type = 0;
    while (chain.left > 0 && event_next_extended(&chain, &type, &data)) {
        bool is_key = type == EVENT_EXTENDED_STACK_KEY_32 || type == EVENT_EXTENDED_STACK_KEY_64;
        bool is_wide = type == EVENT_EXTENDED_STACK_64 || type == EVENT_EXTENDED_STACK_KEY_64;
        if (is_key || is_wide || type == EVENT_EXTENDED_STACK_32) {
            struct await_key link = {AWAIT_MATCH, cursor_u64le(&data)};
            *part = (struct part){.stamp = event->stamp,
                                  .pid = event->pid,
                                  .tid = distinct_thread(event->tid, event),
                                  .link = link,
                                  .data = data,
                                  .pointer_size = is_wide ? 8 : 4,
                                  .is_key = is_key};
            return classify(part);
        }
    }
    return false;
}

static bool needs_nothing_else(const struct part *attached)
{
    return !attached->is_key && (attached->link.id == 0 || attached->is_user || attached->is_whole);
}

static void note_attached(struct stack_join *join, const struct event *event, struct part *part)
{
    bool is_awaited = map_find(&join->awaited, &part->link, sizeof part->link) != NULL;
    if (!needs_nothing_else(part)) {
        /* A key does not tell which half it is, but the kernel's comes first. */
        part->is_user = part->is_key && is_awaited;
        part->is_whole = part->link.id == 0;
        add_part(join, part, event_time(event));
    } else if (part->is_user && is_awaited) {
        struct half *half = copy_frames(join, part->data, part->pointer_size);
        join->refused += half == NULL;
        deliver(join, part->link, half);
        release(join, half);
    }
}

static bool is_class(const struct event *event, const struct guid *guid)
{
    return event->kind == EVENT_KIND_CLASSIC && guid_equal(event->provider, guid);
}

void stack_join_note(struct stack_join *join, const struct event *event)
{
    struct part part;
    if (!is_class(event, &class_stack_walk)) {
        if (event->extended_size > 0 && find_attached(event, &part)) {
            note_attached(join, event, &part);
        }
    } else if (event->opcode >= WALK_KEY_CREATE && event->opcode <= WALK_KEY_RUNDOWN) {
        note_definition(join, event);
    } else if (event->opcode == WALK_STACK || event->opcode == WALK_KERNEL_KEY ||
               event->opcode == WALK_USER_KEY) {
        note_walk(join, event);
    }
}

bool stack_sample_read(const struct event *event, struct stack_sample *sample)
{
    if ((event->opcode != PERF_INFO_SAMPLE && event->opcode != PERF_INFO_COUNTER_SAMPLE) ||
        !is_class(event, &class_perf_info)) {
        return false;
    }
    struct cursor payload = cursor_over(event->payload, event->payload_size);
    sample->address = take_pointer(&payload, event->pointer_size);
    sample->tid = cursor_u32le(&payload);
    sample->is_timed = event->opcode == PERF_INFO_SAMPLE;
    return !payload.overrun;
}

static uint32_t thread_of(const struct stack_join *join, const struct event *event)
{
    struct stack_sample sample;
    if (stack_sample_read(event, &sample)) {
        return distinct_thread(sample.tid, event);
    }
    if (event->tid != EVENT_NO_ID) {
        return distinct_thread(event->tid, event);
    }
    const struct owner *alias =
        find_owner(join, (struct owner_key){event->stamp, event->cpu, BY_CPU});
    return alias == NULL ? EVENT_NO_ID : alias->tid;
}

static struct owner *owner_for(const struct stack_join *join, const struct event *event)
{
    if (join->owners.count == 0 || is_class(event, &class_stack_walk) ||
        is_class(event, &image_id) || is_class(event, &metadata)) {
        return NULL;
    }
    struct owner_key key = {event->stamp, thread_of(join, event), 0};
    struct owner *owner = find_owner(join, key);
    while (owner != NULL && owner->is_settled) {
        key.twin++;
        owner = find_owner(join, key);
    }
    return owner;
}

static const struct half *resolve(const struct half *half)
{
    while (half != NULL && half->actual != NULL) {
        half = half->actual;
    }
    return half;
}

static bool awaits_key(const struct half *half)
{
    half = resolve(half);
    return half != NULL && half->is_key && half->slot != NULL;
}

bool stack_join_awaits_key(const struct stack_join *join, const struct event *event)
{
    const struct owner *owner = join->awaited.count == 0 ? NULL : owner_for(join, event);
    return owner != NULL && (awaits_key(owner->inner) || awaits_key(owner->outer));
}

static void append_half(struct stack_join *join, const struct half *half, struct stack *stack)
{
    half = resolve(half);
    if (half != NULL) {
        memcpy(stack->frames + stack->count, half->frames, half->count * sizeof *half->frames);
        stack->count += half->count;
        join->undefined += half->is_key;
    }
}

void stack_join_take(struct stack_join *join, const struct event *event, struct stack *stack)
{
    struct part part;
    bool has_attached = event->extended_size > 0 && find_attached(event, &part);
    struct owner *owner = has_attached && needs_nothing_else(&part) ? NULL : owner_for(join, event);
    stack->pid = owner != NULL ? owner->pid : event->pid;
    stack->count = 0;
    if (owner != NULL) {
        owner->is_settled = true;
        append_half(join, owner->inner, stack);
        append_half(join, owner->outer, stack);
    } else if (has_attached && !part.is_key) {
        stack->count = count_frames(part.data, part.pointer_size);
        read_frames(part.data, part.pointer_size, stack->frames);
    }
}

void stack_join_expire(struct stack_join *join, int64_t unix_ns)
{
    struct owner *owner = map_oldest(&join->owners);
    for (; owner != NULL && (owner->noted_ns < unix_ns || unix_ns == INT64_MAX);
         owner = map_oldest(&join->owners)) {
        join->unowned += !owner->is_settled;
        join->bytes -= sizeof *owner + ENTRY_OVERHEAD;
        release(join, owner->inner);
        release(join, owner->outer);
        map_remove(&join->owners, owner);
    }
}
