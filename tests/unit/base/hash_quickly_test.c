#include "base/hash.h"
#include "base/map.h"
#include "support/unit.h"

enum { PLACES = 4096, KEYS = 4096, MAX_LENGTH = 50 };

static const struct hash_key key = {0x243F6A8885A308D3, 0x13198A2E03707344};

/* At random, the fullest of 4,096 places for as many keys has about 7, and 13 once in a million. */
static void spreads_keys_that_differ_in_two_bytes(void **state)
{
    (void)state;
    for (size_t length = 2; length <= MAX_LENGTH; length++) {
        for (size_t at = 0; at + 2 <= length; at++) {
            uint8_t bytes[MAX_LENGTH] = {0};
            uint16_t counts[PLACES] = {0};
            for (unsigned number = 0; number < KEYS; number++) {
                bytes[at] = (uint8_t)(number << 4);
                bytes[at + 1] = (uint8_t)(number >> 4);
                assert_in_range(++counts[hash_quickly(&key, bytes, length) % PLACES], 1, 13);
            }
        }
    }
}

/* A factor of zero would make a product forget the other one, if it were not masked. */
static void zeros_hide_neither_the_length_nor_the_key(void **state)
{
    (void)state;
    static const uint8_t zeros[MAX_LENGTH + 1];
    for (size_t length = 0; length < MAX_LENGTH; length++) {
        uint64_t hash = hash_quickly(&key, zeros, length);
        assert_int_not_equal(hash, hash_quickly(&key, zeros, length + 1));
        assert_int_not_equal(hash,
                             hash_quickly(&(struct hash_key){key.k0 + 1, key.k1}, zeros, length));
    }
}

/* How many chains a map has, once it holds keys that all share a place under `key`. */
static size_t count_chains(struct map *map)
{
    enum { CHOSEN = 256 };
    for (uint64_t pid = 0; map->count < CHOSEN; pid += 4) {
        if (hash_quickly(&key, &pid, sizeof pid) % CHOSEN == 0) {
            assert_non_null(map_insert(map, &pid, sizeof pid));
        }
    }
    size_t chains = 0;
    for (size_t i = 0; i < map->bucket_count; i++) {
        chains += map->buckets[i] != NULL;
    }
    map_deinit(map);
    return chains;
}

/* At random, 256 keys in as many places make 162 chains, give or take 5. */
static void keys_chosen_to_collide_need_the_key_of_the_process(void **state)
{
    (void)state;
    struct map map;
    map_init(&map, 0);
    map.key = key;
    assert_int_equal(count_chains(&map), 1);
    map_init(&map, 0);
    assert_in_range(count_chains(&map), 128, 256);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(spreads_keys_that_differ_in_two_bytes),
        UNIT_TEST(zeros_hide_neither_the_length_nor_the_key),
        UNIT_TEST(keys_chosen_to_collide_need_the_key_of_the_process),
    };
    return UNIT_RUN(tests);
}
