#include "event/stack_join.h"

#include "base/mem.h"
#include "event/classes.h"

enum {
    MAX_TWINS = 8,       /* Events of one thread that have the same stamp and a stack each. */
    ENTRY_OVERHEAD = 64, /* What a map spends on an entry besides its value, roughly. */
    BY_CPU = UINT32_C(1) << 30, /* In place of a twin's number. */
};

/* Frames, or a stand-in for a half that is yet to come. Owners share it. */
struct half {
    size_t references;
    struct half **slot;  /* Its entry in `awaited`, while it waits. */
    struct half *actual; /* What it stood in for. */
    bool is_key;
    size_t count;
    uint64_t frames[];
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

static struct half *await_half(struct stack_join *join, struct stack_link key)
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
    half->is_key = key.kind == STACK_LINK_KEY;
    *slot = half;
    return half;
}

/* Ends a wait, so that the next use of `key` starts another. `actual` may be NULL. */
static void deliver(struct stack_join *join, struct stack_link key, struct half *actual)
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

static struct half *copy_frames(struct stack_join *join, const struct stack_part *part)
{
    struct half *half = create_half(join, stack_part_frame_count(part));
    if (half != NULL) {
        stack_part_read_frames(part, half->frames);
    }
    return half;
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
static struct owner *claim_owner(struct stack_join *join, const struct stack_part *part,
                                 int64_t noted_ns)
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

static void add_part(struct stack_join *join, const struct stack_part *part, int64_t noted_ns)
{
    struct half *half = NULL;
    if (part->is_key) {
        half = await_half(join, stack_part_key(part));
    } else {
        half = copy_frames(join, part);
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
    struct stack_part part;
    if (stack_part_read_definition(event, &part) &&
        map_find(&join->awaited, &part.link, sizeof part.link) != NULL) {
        struct half *half = copy_frames(join, &part);
        deliver(join, part.link, half);
        release(join, half);
    }
}

/* The first half is written at once, and so on the CPU of its event. */
static void note_cpu(struct stack_join *join, const struct event *event,
                     const struct stack_part *part)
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
    struct stack_part part;
    if (!stack_part_read_walk(event, &part)) {
        join->refused++;
        return;
    }
    if (find_owner(join, (struct owner_key){part.stamp, part.tid, 0}) == NULL) {
        note_cpu(join, event, &part);
    }
    add_part(join, &part, event_time(event));
}

static bool needs_nothing_else(const struct stack_part *attached)
{
    return !attached->is_key && (attached->link.id == 0 || attached->is_user || attached->is_whole);
}

static void note_attached(struct stack_join *join, const struct event *event,
                          struct stack_part *part)
{
    bool is_awaited = map_find(&join->awaited, &part->link, sizeof part->link) != NULL;
    if (!needs_nothing_else(part)) {
        /* A key does not tell which half it is, but the kernel's comes first. */
        part->is_user = part->is_key && is_awaited;
        part->is_whole = part->link.id == 0;
        add_part(join, part, event_time(event));
    } else if (part->is_user && is_awaited) {
        struct half *half = copy_frames(join, part);
        join->refused += half == NULL;
        deliver(join, part->link, half);
        release(join, half);
    }
}

void stack_join_note(struct stack_join *join, const struct event *event)
{
    struct stack_part part;
    if (!event_is_class(event, &class_stack_walk)) {
        if (event->extended_size > 0 && stack_part_find_attached(event, &part)) {
            note_attached(join, event, &part);
        }
    } else if (event->opcode >= STACK_WALK_KEY_CREATE && event->opcode <= STACK_WALK_KEY_RUNDOWN) {
        note_definition(join, event);
    } else if (event->opcode == STACK_WALK_FRAMES || event->opcode == STACK_WALK_KERNEL_KEY ||
               event->opcode == STACK_WALK_USER_KEY) {
        note_walk(join, event);
    }
}

static uint32_t thread_of(const struct stack_join *join, const struct event *event)
{
    struct stack_sample sample;
    if (stack_sample_read(event, &sample)) {
        return stack_thread(sample.tid, event);
    }
    if (event->tid != EVENT_NO_ID) {
        return stack_thread(event->tid, event);
    }
    const struct owner *alias =
        find_owner(join, (struct owner_key){event->stamp, event->cpu, BY_CPU});
    return alias == NULL ? EVENT_NO_ID : alias->tid;
}

static struct owner *owner_for(const struct stack_join *join, const struct event *event)
{
    if (join->owners.count == 0 || event_is_class(event, &class_stack_walk) ||
        event_is_class(event, &class_image_id) || event_is_class(event, &class_metadata)) {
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
    struct stack_part part;
    bool has_attached = event->extended_size > 0 && stack_part_find_attached(event, &part);
    struct owner *owner = has_attached && needs_nothing_else(&part) ? NULL : owner_for(join, event);
    stack->pid = owner != NULL ? owner->pid : event->pid;
    stack->count = 0;
    if (owner != NULL) {
        owner->is_settled = true;
        append_half(join, owner->inner, stack);
        append_half(join, owner->outer, stack);
    } else if (has_attached && !part.is_key) {
        stack->count = stack_part_frame_count(&part);
        stack_part_read_frames(&part, stack->frames);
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
