#include "aggregate/table.h"

#include "base/mem.h"
#include "base/timestamp.h"

static void remove_row(struct table *table, struct map *map, struct table_row *row)
{
    cells_destroy(&table->live.pool, row->cells);
    map_remove(map, row);
}

static void remove_unused_since(struct table *table, struct map *map, int64_t time_ns)
{
    for (struct table_row *row = map_oldest(map); row != NULL && row->used_ns <= time_ns;
         row = map_oldest(map)) {
        remove_row(table, map, row);
    }
}

void table_init(struct table *table, const struct table_options *options)
{
    *table = (struct table){.options = *options};
    map_init(&table->live, sizeof(struct table_row));
    map_init(&table->deleted, sizeof(struct table_row));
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

enum table_result table_put(struct table *table, const struct tuple *key,
                            const struct value *values, int64_t now_ns)
{
    struct table_row *row = map_find(&table->live, key->bytes, key->length);
    const struct table_row *gone =
        row != NULL ? NULL : map_find(&table->deleted, key->bytes, key->length);
    if ((row != NULL && row->put_ns > now_ns) || (gone != NULL && gone->used_ns > now_ns)) {
        return TABLE_LATE;
    }
    struct cells *cells = cells_create(&table->live.pool, values, table->options.column_count);
    if (row == NULL && cells != NULL) {
        make_room(table, now_ns);
        row = map_insert(&table->live, key->bytes, key->length);
    }
    if (row == NULL || cells == NULL) {
        cells_destroy(&table->live.pool, cells);
        if (row != NULL) { /* No row is better than the previous owner's. */
            remove_row(table, &table->live, row);
        }
        return TABLE_NO_MEMORY;
    }
    cells_destroy(&table->live.pool, row->cells);
    *row = (struct table_row){.cells = cells, .put_ns = now_ns, .used_ns = now_ns};
    map_touch(&table->live, row);
    return TABLE_DONE;
}

enum table_result table_delete(struct table *table, const struct tuple *key, int64_t now_ns)
{
    struct table_row *row = map_find(&table->live, key->bytes, key->length);
    if (row == NULL || row->put_ns > now_ns) {
        return row == NULL ? TABLE_DONE : TABLE_LATE;
    }
    struct table_row *earlier = map_find(&table->deleted, key->bytes, key->length);
    if (earlier != NULL) {
        remove_row(table, &table->deleted, earlier);
    }
    bool lingers = table->options.linger_ns > 0;
    struct table_row *kept = lingers ? map_insert(&table->deleted, key->bytes, key->length) : NULL;
    if (kept != NULL) {
        *kept = (struct table_row){.cells = row->cells, .put_ns = row->put_ns, .used_ns = now_ns};
        row->cells = NULL;
    }
    remove_row(table, &table->live, row);
    return lingers && kept == NULL ? TABLE_NO_MEMORY : TABLE_DONE;
}

const struct value *table_get(struct table *table, const struct tuple *key, int64_t now_ns)
{
    const struct table_options *options = &table->options;
    struct table_row *row = map_find(&table->live, key->bytes, key->length);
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
    row = map_find(&table->deleted, key->bytes, key->length);
    bool holds = row != NULL && row->put_ns <= now_ns &&
                 timestamp_subtract(now_ns, row->used_ns) < options->linger_ns;
    return holds ? row->cells->values : NULL;
}
