#include "schema/term_map.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf.h"

static int compare_terms(const void *left, const void *right)
{
    const struct schema_term *a = left;
    const struct schema_term *b = right;
    if (a->value != b->value) {
        return a->value < b->value ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

void term_map_sort(struct schema_term *terms, size_t count)
{
    if (count > 1) {
        qsort(terms, count, sizeof *terms, compare_terms);
    }
}

static struct value find_name(const struct schema_map *map, uint64_t number)
{
    size_t low = 0;
    for (size_t high = map->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (map->entries[middle].value < number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == map->count || map->entries[low].value != number) {
        return value_null();
    }
    const char *name = map->entries[low].name;
    return value_str(name, utf8_cut(name, strlen(name), SCHEMA_MAX_NAME_BYTES));
}

struct value term_map_text(const struct schema_map *map, uint64_t number, char *room, size_t size)
{
    enum { HEX_BYTES = sizeof "|0x0123456789ABCDEF" };
    if (!map->is_bits || number == 0) {
        return find_name(map, number);
    }
    uint64_t unnamed = number;
    size_t length = 0;
    for (size_t i = 0; i < map->count && i < TERM_MAP_MAX_MASKS; i++) {
        const struct schema_term *entry = &map->entries[i];
        bool applies = entry->value != 0 && (number & entry->value) == entry->value;
        size_t more = applies ? strlen(entry->name) : 0;
        if (more > 0 && length + more + HEX_BYTES < size) {
            memcpy(room + length, entry->name, more);
            length += more;
            room[length++] = '|';
            unnamed &= ~entry->value;
        }
    }
    if (length == 0) {
        return value_null();
    }
    if (unnamed == 0) {
        return value_str(room, length - 1);
    }
    int more = snprintf(room + length, size - length, "0x%" PRIX64, unnamed);
    return value_str(room, length + (size_t)more);
}
