#include "event/event.h"

#include "support/unit.h"

static const uint8_t chain[] = {
    16, 0, 12, 0, 1, 0, 3, 0, 'a', 'b', 'c', 0, 0, 0, 0, 0, /* Type 12, with padding. */
    8,  0, 6,  0, 1, 0, 0, 0,                               /* Type 6, empty. */
    16, 0, 11, 0, 1, 0, 2, 0, 'x', 'y', 0,   0, 0, 0, 0, 0, /* Type 11. */
    16, 0, 11, 0, 0, 0, 1, 0, 'z', 0,   0,   0, 0, 0, 0, 0, /* Type 11 again. */
};

static const struct find_case {
    const char *name;
    uint32_t chain_size;
    uint16_t type;
    const char *data; /* NULL if it is not found. */
} find_cases[] = {
    {"the first item, without padding", sizeof chain, 12, "abc"},
    {"an empty item", sizeof chain, 6, ""},
    {"the first of two", sizeof chain, 11, "xy"},
    {"an absent type", sizeof chain, 1, NULL},
    {"no chain", 0, 12, NULL},
    {"cut in an item's header", 28, 11, NULL},
    {"cut in an item's data", 33, 11, NULL},
};

static void finds_items(void **state)
{
    const struct find_case *row = *state;
    struct event event = {.extended = chain, .extended_size = row->chain_size};
    struct cursor data = {0};
    assert_int_equal(event_find_extended(&event, row->type, &data), row->data != NULL);
    if (row->data != NULL) {
        assert_int_equal(data.left, strlen(row->data));
        assert_memory_equal(data.next, row->data, data.left);
    }
}

static void refuses_impossible_sizes(void **state)
{
    (void)state;
    static const uint8_t items[][16] = {{0, 0, 1, 0, 1, 0, 0, 0}, {16, 0, 1, 0, 0, 0, 9, 0}};
    for (size_t i = 0; i < UNIT_COUNT(items); i++) {
        struct event event = {.extended = items[i], .extended_size = sizeof items[i]};
        struct cursor data;
        assert_false(event_find_extended(&event, 1, &data));
    }
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(finds_items, find_cases),
        UNIT_TEST(refuses_impossible_sizes),
    };
    return UNIT_RUN(tests);
}
