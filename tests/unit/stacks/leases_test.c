#include "stacks/leases.h"
#include "support/unit.h"

static struct lease *add(struct leases *leases, uint64_t base, uint64_t size, const char *name,
                         int64_t from_ns)
{
    return leases_add(leases, (struct lease_place){1, base}, size, name, from_ns);
}

static void add_ended(struct leases *leases, uint64_t base, const char *name, int64_t from_ns,
                      int64_t until_ns)
{
    struct lease *lease = add(leases, base, 16, name, from_ns);
    assert_non_null(lease);
    lease->until_ns = until_ns;
}

static const char *name_at(struct leases *leases, uint64_t address, int64_t at_ns)
{
    const struct lease *lease = leases_find_address(leases, 1, address, at_ns);
    return lease == NULL ? "" : lease->name;
}

static const struct find_case {
    const char *name;
    uint64_t address;
    int64_t at_ns;
    const char *found;
} find_cases[] = {
    {"the first byte", 100, 15, "a"},
    {"the last byte", 115, 15, "a"},
    {"one past the end", 116, 15, ""},
    {"before the load", 100, 9, ""},
    {"between an unload and a load", 100, 25, ""},
    {"the same place again", 100, 30, "b"},
    {"a large one behind a small one", 1500, 1, "large"},
    {"the later of two that overlap", 1100, 6, "small"},
    {"the top of the address space", UINT64_MAX, 0, "top"},
};

static void finds_by_address_and_time(void **state)
{
    const struct find_case *row = *state;
    struct leases leases;
    leases_init(&leases, SIZE_MAX);
    add(&leases, UINT64_MAX - 15, 16, "top", 0);
    add(&leases, 1000, 1000, "large", 0);
    add(&leases, 1100, 16, "small", 5);
    add_ended(&leases, 100, "a", 10, 20);
    add(&leases, 100, 16, "b", 30);
    assert_string_equal(name_at(&leases, row->address, row->at_ns), row->found);
    assert_null(leases_find_address(&leases, 2, row->address, row->at_ns));
    leases_deinit(&leases);
}

static void forgets_what_has_ended(void **state)
{
    (void)state;
    struct leases leases;
    leases_init(&leases, 4096);
    add(&leases, 0, 16, "kept", 0);
    for (int64_t i = 1; i <= 1000; i++) {
        add_ended(&leases, (uint64_t)i * 16, "brief", i, i);
        assert_string_equal(name_at(&leases, (uint64_t)i * 16, i), "brief");
        leases_forget(&leases, i);
    }
    assert_string_equal(name_at(&leases, 0, 1000), "kept");
    leases_end_space(&leases, 1, 1000);
    leases_forget(&leases, 1001);
    assert_int_equal(leases.bytes + leases.places.count + leases.indexes.count, 0);
    leases_deinit(&leases);
}

static void counts_what_it_refuses(void **state)
{
    (void)state;
    for (uint64_t nth = 0; nth < 20; nth++) {
        struct leases leases;
        leases_init(&leases, 4096);
        assert_null(add(&leases, UINT64_MAX, 2, "wraps", 0));
        mem_fail_at(nth, false);
        uint64_t found = 0;
        for (uint64_t i = 0; i < 100; i++) {
            add(&leases, i * 16, 16, "x", 0);
            found += *name_at(&leases, i * 16, 0) == 'x';
        }
        mem_fail_at(0, false);
        assert_in_range(found, 1, 99);
        assert_int_equal(found + leases.refused, 101);
        leases_forget(&leases, 1);
        leases_deinit(&leases);
    }
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(finds_by_address_and_time, find_cases),
        UNIT_TEST(forgets_what_has_ended),
        UNIT_TEST(counts_what_it_refuses),
    };
    return UNIT_RUN(tests);
}
