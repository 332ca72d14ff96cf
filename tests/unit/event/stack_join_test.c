#include "event/stack_join.h"

#include "support/unit.h"

#define K(n) (UINT64_C(0xFFFFF80000000000) + (n))

enum { STEP_END, STEP_EVENT, STEP_ATTACHED, STEP_WALK = 32, STEP_DELETE = 35 };
enum { STEP_RUNDOWN = 36, STEP_KERNEL_KEY, STEP_USER_KEY, MAX_STEPS = 8, MAX_FRAMES = 4 };

/* `id` is the stamp of an event or of a stack's owner, or a key, or a match id. Lists end at 0. */
struct step {
    uint8_t kind;
    uint64_t id;
    uint32_t tid;
    uint64_t frames[MAX_FRAMES];
    uint64_t wanted[MAX_FRAMES];
};

#define EVENT(stamp, tid, ...)       \
    {                                \
        STEP_EVENT, stamp, tid, {0}, \
        {                            \
            __VA_ARGS__              \
        }                            \
    }
#define STEP(kind, id, tid, ...)      \
    {                                 \
        kind, id, tid, {__VA_ARGS__}, \
        {                             \
            0                         \
        }                             \
    }

static const struct join_case {
    const char *name;
    struct step steps[MAX_STEPS];
    uint64_t unowned;
    uint64_t undefined;
} cases[] = {
    {"the thread tells events of one stamp apart",
     {EVENT(1, 7, 0), EVENT(1, 8, K(1), 2), STEP(STEP_WALK, 1, 8, K(1), 2)},
     0,
     0},
    {"a user half serves the kernel halves before it, and no later one",
     {EVENT(1, 7, K(1), 5), STEP(STEP_WALK, 1, 7, K(1)), EVENT(2, 7, K(2), 5),
      STEP(STEP_WALK, 2, 7, K(2)), STEP(STEP_WALK, 2, 7, 5), EVENT(3, 7, K(3)),
      STEP(STEP_WALK, 3, 7, K(3))},
     0,
     0},
    {"events of one stamp and thread take their stacks in turn",
     {EVENT(1, 7, K(1), 5), STEP(STEP_WALK, 1, 7, K(1)), EVENT(1, 7, K(2), 5),
      STEP(STEP_WALK, 1, 7, K(2)), STEP(STEP_WALK, 1, 7, 5)},
     0,
     0},
    {"a key means its next definition",
     {STEP(STEP_DELETE, 9, 0, 1), EVENT(1, 7, 2), STEP(STEP_USER_KEY, 1, 7, 9),
      STEP(STEP_DELETE, 9, 0, 2), EVENT(2, 7, 3), STEP(STEP_USER_KEY, 2, 7, 9),
      STEP(STEP_RUNDOWN, 9, 0, 3)},
     0,
     0},
    {"a key without a definition is counted, and the other half kept",
     {EVENT(1, 7, 5), STEP(STEP_KERNEL_KEY, 1, 7, 9), STEP(STEP_WALK, 1, 7, 5)},
     0,
     1},
    {"an event without a thread is found by its CPU",
     {EVENT(1, EVENT_NO_ID, 5), STEP(STEP_WALK, 1, 7, 5)},
     0,
     0},
    {"a stack without an event is counted", {STEP(STEP_WALK, 1, 7, 5)}, 1, 0},
    {"a match id joins attached halves",
     {{STEP_ATTACHED, 40, 7, {K(1)}, {K(1), 6}},
      {STEP_ATTACHED, 41, 7, {5}, {5}},
      {STEP_ATTACHED, 40, 7, {6}, {6}}},
     0,
     0},
};

static size_t count_of(const uint64_t *frames)
{
    size_t count = 0;
    while (count < MAX_FRAMES && frames[count] != 0) {
        count++;
    }
    return count;
}

static struct event build(const struct step *step, int64_t position, uint8_t *bytes)
{
    static const struct guid walk = GUID_INIT(0xdef2fe46, 0x7bd6, 0x4b80, 0xbd94, 0xf57fe20d0ce3);
    static const struct guid other = GUID_INIT(1, 2, 3, 4, 5);
    static const struct event_clock clock = {0, 0, 1, 1};
    size_t size = 8 * count_of(step->frames);
    uint64_t words[2 + MAX_FRAMES] = {step->id, (uint64_t)step->tid << 32};
    size_t start = step->kind == STEP_DELETE || step->kind == STEP_RUNDOWN ? 1 : 2;
    if (step->kind == STEP_ATTACHED) {
        words[0] = (16 + size) | (uint64_t)EVENT_EXTENDED_STACK_64 << 16 | (8 + size) << 48;
        words[1] = step->id;
    }
    memcpy(words + start, step->frames, size);
    memcpy(bytes, words, sizeof words);
    return (struct event){
        .provider = step->kind >= STEP_WALK ? &walk : &other,
        .clock = &clock,
        .stamp = step->kind == STEP_EVENT ? (int64_t)step->id : 100 + position,
        .tid = step->tid,
        .opcode = step->kind,
        .pointer_size = 8,
        .kind = step->kind == STEP_ATTACHED ? EVENT_KIND_MANIFEST : EVENT_KIND_CLASSIC,
        .extended = bytes,
        .extended_size = step->kind == STEP_ATTACHED ? (uint32_t)(16 + size) : 0,
        .payload = bytes,
        .payload_size = (uint32_t)(8 * start + size),
    };
}

/* Returns whether every event got the stack that it should. */
static bool play(const struct join_case *row, struct stack_join *join)
{
    uint8_t bytes[8 * (2 + MAX_FRAMES)];
    static struct stack stack;
    bool is_right = true;
    for (int i = 0; i < MAX_STEPS && row->steps[i].kind != STEP_END; i++) {
        struct event event = build(&row->steps[i], i, bytes);
        stack_join_note(join, &event);
    }
    for (int i = 0; i < MAX_STEPS && row->steps[i].kind != STEP_END; i++) {
        struct event event = build(&row->steps[i], i, bytes);
        stack_join_expire(join, row->steps[i].kind == STEP_EVENT ? event_time(&event) : 0);
        stack_join_take(join, &event, &stack);
        is_right &= stack.count == count_of(row->steps[i].wanted) &&
                    memcmp(stack.frames, row->steps[i].wanted, 8 * stack.count) == 0;
    }
    stack_join_expire(join, INT64_MAX);
    assert_int_equal(join->bytes, 0);
    assert_int_equal(join->awaited.count, 0);
    return is_right;
}

static void joins(void **state)
{
    const struct join_case *row = *state;
    struct stack_join join;
    stack_join_init(&join);
    assert_true(play(row, &join));
    assert_int_equal(join.unowned, row->unowned);
    assert_int_equal(join.undefined, row->undefined);
    assert_int_equal(join.refused, 0);
    stack_join_deinit(&join);
}

static void idle_threads_are_told_apart_by_cpu(void **state)
{
    (void)state;
    const uint16_t cpus = 64;
    uint8_t bytes[8 * (2 + MAX_FRAMES)];
    static struct stack stack;
    struct stack_join join;
    stack_join_init(&join);
    for (uint16_t cpu = cpus; cpu-- > 0;) {
        struct event walk = build(&(struct step)STEP(STEP_WALK, 1, 0, K(cpu)), 0, bytes);
        walk.cpu = cpu;
        stack_join_note(&join, &walk);
    }
    for (uint16_t cpu = 0; cpu < cpus; cpu++) {
        struct event event = build(&(struct step)EVENT(1, 0, 0), 0, bytes);
        event.cpu = cpu;
        stack_join_take(&join, &event, &stack);
        assert_int_equal(stack.count, 1);
        assert_int_equal(stack.frames[0], K(cpu));
    }
    stack_join_deinit(&join);
}

static void counts_what_finds_no_memory(void **state)
{
    const struct join_case *row = *state;
    for (uint64_t nth = 1; nth < 40; nth++) {
        struct stack_join join;
        stack_join_init(&join);
        mem_fail_at(nth / 2 + 1, nth % 2 == 0);
        assert_true(play(row, &join) || join.refused + join.undefined + join.unowned > 0);
        mem_fail_at(0, false);
        stack_join_deinit(&join);
    }
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(joins, cases),
        UNIT_TEST(idle_threads_are_told_apart_by_cpu),
        UNIT_ROWS(counts_what_finds_no_memory, cases),
    };
    return UNIT_RUN(tests);
}
