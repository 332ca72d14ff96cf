/* Tables of ranges. Plain tables are tested through the rules. */
#include "support/unit.h"

#include "aggregate/table.h"

static struct table table;

static void open_table(size_t max_rows, int64_t linger_ns)
{
    table_init(&table, &(struct table_options){.column_count = 1,
                                               .max_rows = max_rows,
                                               .linger_ns = linger_ns,
                                               .has_ranges = true});
}

static const struct tuple *key_of(uint64_t pid, uint64_t address)
{
    static struct tuple key;
    tuple_encode(&key, (struct value[]){value_uint(pid), value_uint(address)}, 2);
    return &key;
}

static enum table_result put(uint64_t pid, uint64_t first, uint64_t size, uint64_t mark,
                             int64_t now_ns)
{
    struct value column = value_uint(mark);
    return table_put_range(&table, key_of(pid, first), value_uint(size), &column, now_ns);
}

/* 0 stands for no row. */
static uint64_t get(uint64_t pid, uint64_t address, int64_t now_ns)
{
    const struct value *row = table_get(&table, key_of(pid, address), now_ns);
    return row == NULL ? 0 : row->u;
}

enum { PIDS = 3, ADDRESSES = 600, MAX_SIZE = 24 };

static void wipe(uint64_t *marks, uint64_t mark)
{
    for (size_t i = 0; i < ADDRESSES + MAX_SIZE; i++) {
        marks[i] = marks[i] == mark ? 0 : marks[i];
    }
}

static void agrees_with_a_mark_for_each_address(void **state)
{
    (void)state;
    static uint64_t model[PIDS][ADDRESSES + MAX_SIZE];
    uint64_t random = 1;
    open_table(10000, 0);
    for (uint64_t step = 1; step <= 5000; step++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        uint64_t pid = (random >> 20) % PIDS;
        uint64_t first = (random >> 30) % ADDRESSES;
        uint64_t size = 1 + (random >> 50) % MAX_SIZE;
        uint64_t *marks = model[pid];
        if (step % 3 == 0) {
            assert_int_equal(table_delete(&table, key_of(pid, first), 0), TABLE_DONE);
            wipe(marks, first == 0 || marks[first - 1] != marks[first] ? marks[first] : 0);
        } else {
            assert_int_equal(put(pid, first, size, step, 0), TABLE_DONE);
            for (uint64_t i = first; i < first + size; i++) {
                wipe(marks, marks[i]);
                marks[i] = step;
            }
        }
        for (size_t i = step % 16; i < ADDRESSES + MAX_SIZE; i += 16) {
            assert_int_equal(get(pid, i, 0), marks[i]);
        }
    }
    table_deinit(&table);
}

static void a_range_may_reach_the_last_address_but_not_wrap(void **state)
{
    (void)state;
    open_table(10, 0);
    assert_int_equal(put(1, UINT64_MAX - 9, 11, 7, 0), TABLE_INVALID);
    assert_int_equal(put(1, 5, 0, 7, 0), TABLE_INVALID);
    assert_int_equal(put(1, UINT64_MAX - 9, 10, 7, 0), TABLE_DONE);
    assert_int_equal(get(1, UINT64_MAX, 0), 7);
    assert_int_equal(get(1, UINT64_MAX - 10, 0), 0);
    assert_int_equal(get(1, 0, 0), 0);
    table_deinit(&table);
}

static void an_address_names_its_owner_at_the_events_time(void **state)
{
    (void)state;
    open_table(10, 100);
    put(1, 100, 50, 1, 10);
    table_delete(&table, key_of(1, 100), 20);
    put(1, 120, 50, 2, 30);
    put(1, 170, 10, 3, 5);
    assert_int_equal(get(1, 130, 15), 1);
    assert_int_equal(get(1, 130, 30), 2);
    assert_int_equal(put(1, 160, 20, 4, 25), TABLE_LATE); /* Its higher overlap is older. */
    assert_int_equal(put(1, 90, 11, 4, 15), TABLE_LATE);
    assert_int_equal(get(1, 175, 30), 3);
    assert_int_equal(get(1, 110, 119), 1);
    assert_int_equal(get(1, 110, 120), 0);
    table_deinit(&table);
}

static size_t depth_of(const struct range *range)
{
    size_t lower = range == NULL ? 0 : 1 + depth_of(range->lower);
    size_t higher = range == NULL ? 0 : 1 + depth_of(range->higher);
    return lower > higher ? lower : higher;
}

static void rising_addresses_keep_the_index_shallow_and_bounded(void **state)
{
    (void)state;
    open_table(20000, 0);
    for (uint64_t i = 1; i <= 30000; i++) {
        put(1, 16 * i, 16, i, 0);
    }
    assert_int_equal(table.evictions, 10000);
    assert_int_equal(get(1, 160000, 0), 0);
    assert_int_equal(get(1, 160016, 0), 10001);
    assert_in_range(depth_of(table.live_ranges), 15, 100); /* About 35 is to be expected. */
    table_deinit(&table);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(agrees_with_a_mark_for_each_address),
        UNIT_TEST(a_range_may_reach_the_last_address_but_not_wrap),
        UNIT_TEST(an_address_names_its_owner_at_the_events_time),
        UNIT_TEST(rising_addresses_keep_the_index_shallow_and_bounded),
    };
    return UNIT_RUN(tests);
}
