#include "aggregate/table.h"

#include "base/compiler.h"
#include "base/mem.h"
#include "base/timestamp.h"

/* What the maps of a table with ranges hold. */
struct range_row {
    struct table_row row;
    struct range range;
};

static struct range *range_of(struct table_row *row)
{
    return &((struct range_row *)row)->range;
}

static struct range **index_of(struct table *table, const struct map *map)
{
    return map == &table->live ? &table->live_ranges : &table->deleted_ranges;
}

/* Makes a range of one address from a key. False if its last part is no whole number. */
NOT_INLINED static bool read_address(const struct table *table, const struct tuple *key,
                                     struct range *range)
{
    struct value part = value_null();
    const uint8_t *last_part = key->bytes;
    for (const uint8_t *next = key->bytes; next < key->bytes + key->length;) {
        last_part = next;
        next = tuple_decode(next, &part);
    }
    /* The hash is keyed at random, so no event can make two spaces collide. */
    uint64_t space = hash_bytes(&table->live.key, key->bytes, (size_t)(last_part - key->bytes));
    *range = (struct range){.space = space, .first = part.u, .last = part.u};
    return part.type == VALUE_INT;
}

static struct table_row *find_overlap(struct table *table, const struct map *map,
                                      const struct range *range)
{
    char *found =
        (char *)range_find(*index_of(table, map), range->space, range->first, range->last);
    return found == NULL ? NULL : (void *)(found - offsetof(struct range_row, range));
}

/* The row that the key or, in a table with ranges, the range would clash with. */
static inline struct table_row *find_row(struct table *table, const struct map *map,
                                         const struct tuple *key, const struct range *range)
{
    return table->options.has_ranges ? find_overlap(table, map, range)
                                     : map_find(map, key->bytes, key->length);
}

static inline struct table_row *add_row(struct table *table, struct map *map,
                                        const struct tuple *key, const struct range *range)
{
    struct table_row *row = map_insert(map, key->bytes, key->length);
    if (row != NULL && table->options.has_ranges) {
        *range_of(row) = *range;
        range_of(row)->priority = hash_bytes(&map->key, key->bytes, key->length);
        range_insert(index_of(table, map), range_of(row));
    }
    return row;
}

static void remove_row(struct table *table, struct map *map, struct table_row *row)
{
    if (table->options.has_ranges) {
        range_remove(index_of(table, map), range_of(row));
    }
    cells_destroy(&table->live.pool, row->cells);
    map_remove(map, row);
}

static inline void remove_clashes(struct table *table, struct map *map, const struct tuple *key,
                                  const struct range *range)
{
    for (struct table_row *row = find_row(table, map, key, range); row != NULL;
         row = find_row(table, map, key, range)) {
        remove_row(table, map, row);
    }
}

static inline void remove_unused_since(struct table *table, struct map *map, int64_t time_ns)
{
    while (map->count > 0) {
        struct table_row *row = map_oldest(map);
        if (row->used_ns > time_ns) {
            break;
        }
        remove_row(table, map, row);
    }
}

void table_init(struct table *table, const struct table_options *options)
{
    size_t row_size = options->has_ranges ? sizeof(struct range_row) : sizeof(struct table_row);
    *table = (struct table){.options = *options};
    map_init(&table->live, row_size);
    map_init(&table->deleted, row_size);
}

void table_deinit(struct table *table)
{
    remove_unused_since(table, &table->deleted, INT64_MAX);
    remove_unused_since(table, &table->live, INT64_MAX);
    map_deinit(&table->deleted);
    map_deinit(&table->live);
}

void table_expire(struct table *table, int64_t now_ns)
{
    const struct table_options *options = &table->options;
    remove_unused_since(table, &table->deleted, timestamp_subtract(now_ns, options->linger_ns));
    if (options->ttl_ns > 0) {
        remove_unused_since(table, &table->live, timestamp_subtract(now_ns, options->ttl_ns));
    }
}

/* Deleted rows go first, so that churn cannot push out a row that is merely quiet. */
static void make_room(struct table *table, int64_t now_ns)
{
    table_expire(table, now_ns);
    size_t count = table->live.count + table->deleted.count;
    if (count > 0 && (count >= table->options.max_rows || !mem_state_may_grow())) {
        struct map *map = table->deleted.count > 0 ? &table->deleted : &table->live;
        remove_row(table, map, map_oldest(map));
        table->evictions++;
    }
}

/* `clash` is a live row in the new one's way, or NULL. */
static enum table_result put_row(struct table *table, const struct tuple *key,
                                 const struct range *range, struct table_row *clash,
                                 const struct value *values, int64_t now_ns)
{
    struct cells *cells = cells_create(&table->live.pool, values, table->options.column_count, 0);
    struct table_row *row = clash;
    /* Without memory, no row is better than the previous owner's. */
    if (clash != NULL && (cells == NULL || table->options.has_ranges)) {
        remove_clashes(table, &table->live, key, range);
        row = NULL;
    }
    if (row == NULL && cells != NULL) {
        make_room(table, now_ns);
        row = add_row(table, &table->live, key, range);
    }
    if (row == NULL) {
        cells_destroy(&table->live.pool, cells);
        return TABLE_NO_MEMORY;
    }
    cells_destroy(&table->live.pool, row->cells);
    *row = (struct table_row){.cells = cells, .put_ns = now_ns, .used_ns = now_ns};
    map_touch(&table->live, row);
    return TABLE_DONE;
}

enum table_result table_put(struct table *table, const struct tuple *key,
                            const struct value *values, int64_t now_ns)
{
    struct table_row *row = map_find(&table->live, key->bytes, key->length);
    const struct table_row *gone =
        row != NULL ? NULL : map_find(&table->deleted, key->bytes, key->length);
    if ((row != NULL && row->put_ns > now_ns) || (gone != NULL && gone->used_ns > now_ns)) {
        return TABLE_LATE;
    }
    return put_row(table, key, &(struct range){0}, row, values, now_ns);
}

static bool has_newer_overlap(struct table *table, const struct map *map, struct range rest,
                              int64_t now_ns)
{
    for (struct table_row *row = find_overlap(table, map, &rest); row != NULL;
         row = find_overlap(table, map, &rest)) {
        if ((map == &table->live ? row->put_ns : row->used_ns) > now_ns) {
            return true;
        }
        if (range_of(row)->first <= rest.first) {
            break;
        }
        rest.last = range_of(row)->first - 1;
    }
    return false;
}

enum table_result table_put_range(struct table *table, const struct tuple *key, struct value size,
                                  const struct value *values, int64_t now_ns)
{
    struct range range;
    if (!read_address(table, key, &range) || size.type != VALUE_INT || size.negative ||
        size.u == 0 || size.u - 1 > UINT64_MAX - range.first) {
        return TABLE_INVALID;
    }
    range.last = range.first + (size.u - 1);
    if (has_newer_overlap(table, &table->live, range, now_ns) ||
        has_newer_overlap(table, &table->deleted, range, now_ns)) {
        return TABLE_LATE;
    }
    return put_row(table, key, &range, find_overlap(table, &table->live, &range), values, now_ns);
}

/* Moves the cells of a live row to a deleted one. False when memory runs out. */
NOT_INLINED static bool let_linger(struct table *table, const struct tuple *key,
                                   struct table_row *row, int64_t now_ns)
{
    struct range range = table->options.has_ranges ? *range_of(row) : (struct range){0};
    remove_clashes(table, &table->deleted, key, &range);
    struct table_row *kept = add_row(table, &table->deleted, key, &range);
    if (kept != NULL) {
        *kept = (struct table_row){.cells = row->cells, .put_ns = row->put_ns, .used_ns = now_ns};
        row->cells = NULL;
    }
    return kept != NULL;
}

enum table_result table_delete(struct table *table, const struct tuple *key, int64_t now_ns)
{
    struct table_row *row = map_find(&table->live, key->bytes, key->length);
    if (row == NULL || row->put_ns > now_ns) {
        return row == NULL ? TABLE_DONE : TABLE_LATE;
    }
    bool ok = table->options.linger_ns == 0 || let_linger(table, key, row, now_ns);
    remove_row(table, &table->live, row);
    return ok ? TABLE_DONE : TABLE_NO_MEMORY;
}

const struct value *table_get(struct table *table, const struct tuple *key, int64_t now_ns)
{
    const struct table_options *options = &table->options;
    struct range address = {0};
    if (options->has_ranges && !read_address(table, key, &address)) {
        return NULL;
    }
    struct table_row *row = find_row(table, &table->live, key, &address);
    if (row != NULL && row->put_ns <= now_ns) {
        if (options->ttl_ns > 0 && timestamp_subtract(now_ns, row->used_ns) >= options->ttl_ns) {
            return NULL;
        }
        if (!table->ignores_use) {
            row->used_ns = now_ns > row->used_ns ? now_ns : row->used_ns;
            map_touch(&table->live, row);
        }
        return row->cells->values;
    }
    row = find_row(table, &table->deleted, key, &address);
    bool holds = row != NULL && row->put_ns <= now_ns &&
                 timestamp_subtract(now_ns, row->used_ns) < options->linger_ns;
    return holds ? row->cells->values : NULL;
}
