#include "feed/tally.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/map.h"
#include "base/mem.h"
#include "schema/decoder.h"

enum { MAX_NAME_BYTES = 256 };

/* Only the name's first bytes, as many as it has, belong to the key. */
struct key {
    struct guid provider;
    int32_t id;
    uint16_t version;
    uint8_t opcode;
    char name[MAX_NAME_BYTES];
};

static struct tally_row *find_row(struct map *rows, const struct event *event, const char *name)
{
    struct key key;
    key.provider = *event->provider;
    key.id = event->kind == EVENT_KIND_CLASSIC ? TALLY_NO_ID : event->id;
    key.version = event->version;
    key.opcode = event->opcode;
    size_t length = 0;
    for (;
         event->kind == EVENT_KIND_TRACELOGGING && length < MAX_NAME_BYTES && name[length] != '\0';
         length++) {
        key.name[length] = name[length];
    }
    length += offsetof(struct key, name);
    struct tally_row *row = map_find(rows, &key, length);
    if (row == NULL && rows->count < TALLY_MAX_ROWS && mem_state_may_grow()) {
        row = map_insert(rows, &key, length);
    }
    if (row != NULL && (row->sums.count == 0 || row->name[0] == '\0')) {
        *row = (struct tally_row){key.provider, key.id, key.version, key.opcode,
                                  event->kind,  name,   row->sums};
    }
    return row;
}

void tally_sums_add(struct tally_sums *sums, const struct tally_sums *more)
{
    sums->count += more->count;
    sums->bytes += more->bytes;
    sums->undecoded += more->undecoded;
    sums->misfits += more->misfits;
}

static void count(struct tally *tally, struct map *rows, struct catalog *catalog,
                  const struct event *event)
{
    catalog_observe(catalog, event);
    const struct schema *schema = catalog_find(catalog, event);
    struct tally_row *row = find_row(rows, event, schema == NULL ? "" : schema->name);
    bool is_undecoded = decoder_fit(schema, event) == DECODER_FIT_NONE;
    struct tally_sums sums = {1, event->payload_size, is_undecoded,
                              is_undecoded && schema != NULL && !schema->layout_unknown};
    tally_sums_add(&tally->total, &sums);
    if (row != NULL) {
        tally_sums_add(&row->sums, &sums);
    } else {
        tally->unlisted++;
    }
    int64_t time_ns = event_time(event);
    tally->first_ns = time_ns < tally->first_ns ? time_ns : tally->first_ns;
    tally->last_ns = time_ns > tally->last_ns ? time_ns : tally->last_ns;
}

static int compare_rows(const void *left, const void *right)
{
    const struct tally_row *a = left;
    const struct tally_row *b = right;
    char a_text[GUID_TEXT_SIZE];
    char b_text[GUID_TEXT_SIZE];
    if (!guid_equal(&a->provider, &b->provider)) {
        return strcmp(guid_format(&a->provider, a_text), guid_format(&b->provider, b_text));
    }
    int order = a->id != b->id ? a->id - b->id : a->opcode - b->opcode;
    order = order != 0 ? order : a->version - b->version;
    return order != 0 ? order : strcmp(a->name, b->name);
}

static bool sort_rows(struct tally *tally, const struct map *rows, struct error *err)
{
    tally->rows = mem_calloc(rows->count, sizeof *tally->rows);
    if (tally->rows == NULL) {
        return error_no_memory(err);
    }
    for (const struct tally_row *row = map_oldest(rows); row != NULL; row = map_newer(row)) {
        tally->rows[tally->row_count++] = *row;
    }
    qsort(tally->rows, tally->row_count, sizeof *tally->rows, compare_rows);
    return true;
}

bool tally_read(struct tally *tally, struct feed *feed, struct catalog *catalog, struct error *err)
{
    *tally = (struct tally){.first_ns = INT64_MAX, .last_ns = INT64_MIN};
    struct map rows;
    map_init(&rows, sizeof(struct tally_row));
    for (const struct event *event = feed_next(feed); event != NULL; event = feed_next(feed)) {
        count(tally, &rows, catalog, event);
        if (tally->total.count % FEED_EVENTS_PER_TURN == 0) {
            feed_show_progress(feed);
        }
    }
    for (size_t i = 0; i < feed->source->session_count; i++) {
        struct session_stats stats;
        feed->source->read_stats(feed->source, i, &stats);
        tally->events_lost += stats.events_lost;
        tally->buffers_lost += stats.log_buffers_lost;
    }
    bool ok = feed_check(feed, err) && sort_rows(tally, &rows, err);
    if (ok && tally->unlisted > 0) {
        log_warning("%" PRIu64 " records are only in the total: up to %d kinds are told apart",
                    tally->unlisted, TALLY_MAX_ROWS);
    }
    map_deinit(&rows);
    return ok;
}

void tally_deinit(struct tally *tally)
{
    mem_free(tally->rows);
}
