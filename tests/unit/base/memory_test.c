#include "support/unit.h"

#include "base/map.h"

static void the_limit_refuses_and_counts(void **state)
{
    (void)state;
    uint64_t refusals = mem_refusal_count();
    mem_set_limit(10000);
    char *first = mem_alloc(4000);
    assert_non_null(first);
    assert_true(mem_state_may_grow());
    first[3999] = 'x';
    first = mem_realloc(first, 6000);
    assert_non_null(first);
    assert_false(mem_state_may_grow());

    assert_null(mem_alloc(4000));
    assert_null(mem_realloc(first, 10000));
    assert_null(mem_calloc(SIZE_MAX / 2, 4));
    assert_int_equal(first[3999], 'x');
    assert_int_equal(mem_refusal_count() - refusals, 3);

    void *source = mem_alloc_source(50000);
    assert_non_null(source);
    assert_in_range(mem_used(), 56000, 56100);
    mem_free(source);
    mem_free(first);
    mem_set_limit(SIZE_MAX);
}

/* CPython hashes bytes with SipHash-1-3, and with a key of zeros under PYTHONHASHSEED=0. */
static void hashes_as_siphash_does(void **state)
{
    (void)state;
    const struct hash_key zeros = {0};
    assert_int_equal(hash_bytes(&zeros, "abc", 3), 0xc03bc3a0042630f2);
    assert_int_equal(hash_bytes(&zeros, "0123456789abcdefX", 17), 0x4d31b312f2825093);
}

static void a_map_keeps_the_order_of_use(void **state)
{
    (void)state;
    struct map map;
    map_init(&map, sizeof(int));
    for (int i = 0; i < 1000; i++) {
        *(int *)map_insert(&map, &i, sizeof i) = i;
    }
    for (int i = 1; i < 1000; i += 2) {
        map_remove(&map, map_find(&map, &i, sizeof i));
        assert_null(map_find(&map, &i, sizeof i));
    }
    map_touch(&map, map_oldest(&map));

    int expected = 2;
    for (const int *value = map_oldest(&map); value != NULL; value = map_newer(value)) {
        assert_int_equal(*value, expected % 1000);
        expected += 2;
    }
    assert_int_equal(expected, 1002);
    map_deinit(&map);
}

static void a_steady_map_does_not_allocate(void **state)
{
    (void)state;
    struct map map;
    map_init(&map, sizeof(int));
    uint64_t allocations = 0;
    for (int i = 0; i < 10000; i++) {
        allocations = i == 200 ? mem_allocation_count() : allocations;
        assert_non_null(map_insert(&map, &i, sizeof i));
        if (map.count > 100) {
            map_remove(&map, map_oldest(&map));
        }
    }
    assert_int_equal(mem_allocation_count(), allocations);
    map_deinit(&map);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(the_limit_refuses_and_counts),
        UNIT_TEST(hashes_as_siphash_does),
        UNIT_TEST(a_map_keeps_the_order_of_use),
        UNIT_TEST(a_steady_map_does_not_allocate),
    };
    return UNIT_RUN(tests);
}
