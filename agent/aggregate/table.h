/* table.h: rows by key that events write and rules look up, such as process names by id. All
 * times are event times. */
#ifndef AGGREGATE_TABLE_H
#define AGGREGATE_TABLE_H

#include "aggregate/cells.h"
#include "aggregate/range.h"
#include "aggregate/tuple.h"
#include "base/map.h"

struct table_options {
    size_t column_count;
    size_t max_rows;   /* Lingering ones included. */
    int64_t ttl_ns;    /* A row unused for this long goes. 0 means never. */
    int64_t linger_ns; /* How long a deleted row stays readable. */
    bool has_ranges;   /* The key's last part is the start of a range of addresses. */
};

struct table_row {
    struct cells *cells;
    int64_t put_ns;
    int64_t used_ns; /* For a deleted row, when it was deleted. */
};

struct table {
    struct table_options options;
    struct map live;    /* Of table_row, least recently used first. */
    struct map deleted; /* Of table_row, oldest first. */
    struct range *live_ranges;
    struct range *deleted_ranges;
    uint64_t evictions; /* Rows that went to make room. */
    bool ignores_use;   /* While set, a lookup neither renews a row nor changes the order. */
};

void table_init(struct table *table, const struct table_options *options);
void table_deinit(struct table *table);

enum table_result { TABLE_DONE, TABLE_LATE, TABLE_INVALID, TABLE_NO_MEMORY };

/* Replaces the row, unless that is newer than `now_ns`. `values` may point into any row. */
enum table_result table_put(struct table *table, const struct tuple *key,
                            const struct value *values, int64_t now_ns);

/* The same for a table with ranges. It replaces every row that it overlaps. */
enum table_result table_put_range(struct table *table, const struct tuple *key, struct value size,
                                  const struct value *values, int64_t now_ns);

enum table_result table_delete(struct table *table, const struct tuple *key, int64_t now_ns);

/* The columns of the row that held at `now_ns`, or NULL. Valid until the table next changes. With
 * ranges, the key's last part is any address within one. */
const struct value *table_get(struct table *table, const struct tuple *key, int64_t now_ns);

/* Removes the rows whose time is up. */
void table_expire(struct table *table, int64_t now_ns);

#endif
