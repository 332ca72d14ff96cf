/* The spool, as the queue uses it. */
#include <uv.h>

#include "base/file.h"
#include "exporters/gzip.h"
#include "exporters/otlp/queue.h"
#include "samples.h"
#include "support/folder.h"
#include "support/sweep.h"

#define SPANS OTLP_SIGNAL_SPANS
#define FOLDER "made/queue"
#define FIRST_FILE FOLDER "/0000000000000001-spans-1-21.otlpq1"

enum { BLOCK = 4096 };

static struct otlp_queue open_queue(uint64_t blocks)
{
    struct otlp_queue queue = {.max_bytes = 1000};
    struct error err;
    assert_true(otlp_queue_open_spool(&queue, FOLDER, blocks * BLOCK, &err));
    return queue;
}

static struct otlp_stats close_queue(struct otlp_queue *queue)
{
    otlp_queue_deinit(queue);
    assert_balanced(queue->lines[SPANS].stats);
    return queue->lines[SPANS].stats;
}

/* The request is one byte, the number of items, which tells batches apart. */
static struct otlp_batch *make_batch(size_t items)
{
    struct buffer body = {0};
    gzip_compress(&(uint8_t){(uint8_t)items}, 1, &body);
    struct otlp_batch *batch = body.failed ? NULL : mem_alloc(sizeof *batch + body.length);
    if (batch != NULL) {
        *batch = (struct otlp_batch){.items = items, .length = body.length, .plain_length = 1};
        memcpy(batch->body, body.data, body.length);
    }
    buffer_deinit(&body);
    return batch;
}

static void add(struct otlp_queue *queue, size_t items)
{
    struct otlp_batch *batch = make_batch(items);
    queue->serial++;
    otlp_queue_add(
        queue, SPANS,
        &(struct otlp_batch_list){.first = batch, .no_memory = batch == NULL ? items : 0}, 0);
    assert_balanced(queue->lines[SPANS].stats);
}

static void deliver(struct otlp_queue *queue, size_t items)
{
    assert_int_equal(otlp_queue_load(queue, SPANS), OTLP_LOAD_READY);
    const struct otlp_batch *batch = queue->lines[SPANS].first;
    assert_int_equal(batch->items, items);
    uint8_t *request = otlp_batch_expand(batch, &(struct error){0});
    assert_non_null(request);
    assert_int_equal(*request, items);
    mem_free(request);
    otlp_queue_settle(queue, SPANS, 0);
}

static void store_three(void)
{
    assert_true(folder_empty(FOLDER));
    struct otlp_queue queue = open_queue(10);
    add(&queue, 1);
    add(&queue, 2);
    add(&queue, 4);
    assert_int_equal(queue.lines[SPANS].stats.disk_bytes, 3 * BLOCK);
    assert_int_equal(close_queue(&queue).queued, 7);
}

static void keeps_the_order_over_restarts(void **state)
{
    (void)state;
    store_three();
    struct otlp_queue queue = open_queue(10);
    deliver(&queue, 1);
    add(&queue, 8);
    (void)close_queue(&queue);
    queue = open_queue(10);
    deliver(&queue, 2);
    deliver(&queue, 4);
    deliver(&queue, 8);
    assert_int_equal(close_queue(&queue).accepted, 14);
}

static void obeys_a_lowered_limit(void **state)
{
    (void)state;
    store_three();
    struct otlp_queue queue = open_queue(1);
    deliver(&queue, 4);
    assert_int_equal(close_queue(&queue).dropped[OTLP_DROP_QUEUE_FULL], 3);
    assert_false(file_exists(FIRST_FILE));
}

static void notices_any_cut_or_changed_byte(void **state)
{
    (void)state;
    store_three();
    struct buffer good = {0};
    struct error err;
    assert_true(file_read_all(FIRST_FILE, BLOCK, &good, &err));
    for (size_t i = 0; i < 2 * good.length; i++) {
        size_t at = i / 2;
        good.data[at] ^= 0x10;
        assert_true(file_write_all(FIRST_FILE, good.data, i % 2 == 0 ? at : good.length, &err));
        good.data[at] ^= 0x10;
        struct otlp_queue queue = open_queue(10);
        assert_int_equal(otlp_queue_load(&queue, SPANS), OTLP_LOAD_DROPPED);
        assert_int_equal(otlp_queue_load(&queue, SPANS), OTLP_LOAD_READY);
        assert_int_equal(close_queue(&queue).dropped[OTLP_DROP_DAMAGED], 1);
    }
    buffer_deinit(&good);
}

static void drops_a_file_that_has_its_checksum_but_does_not_expand(void **state)
{
    (void)state;
    assert_true(folder_empty(FOLDER));
    struct otlp_queue queue = open_queue(10);
    struct otlp_batch *batch = make_batch(1);
    assert_non_null(batch);
    batch->plain_length++;
    otlp_queue_add(&queue, SPANS, &(struct otlp_batch_list){.first = batch}, 0);
    (void)close_queue(&queue);
    queue = open_queue(10);
    assert_int_equal(otlp_queue_load(&queue, SPANS), OTLP_LOAD_DROPPED);
    assert_int_equal(close_queue(&queue).dropped[OTLP_DROP_DAMAGED], 1);
}

static void makes_and_locks_a_deleted_folder_again(void **state)
{
    (void)state;
#ifdef _WIN32
    skip(); /* There the open lock keeps the folder from being deleted. */
#endif
    store_three();
    struct otlp_queue queue = open_queue(10);
    uv_fs_t request;
    assert_true(folder_empty(FOLDER));
    assert_int_equal(uv_fs_rmdir(NULL, &request, FOLDER, NULL), 0);
    uv_fs_req_cleanup(&request);
    add(&queue, 8);
    struct error err;
    assert_null(otlp_spool_open(FOLDER, &err));
    unit_assert_contains(err.message, "another etwmeter is using it");
    for (int gone = 0; gone < 3; gone++) {
        assert_int_equal(otlp_queue_load(&queue, SPANS), OTLP_LOAD_DROPPED);
    }
    assert_int_equal(close_queue(&queue).dropped[OTLP_DROP_DAMAGED], 7);
    queue = open_queue(10);
    deliver(&queue, 8);
    (void)close_queue(&queue);
}

static bool refuse(const char *path, struct error *err)
{
    (void)path;
    return error_set(err, ERROR_KIND_IO, "busy");
}

static void waits_for_a_busy_file_but_not_for_ever(void **state)
{
    (void)state;
    store_three();
    struct otlp_queue queue = open_queue(10);
    file_set_guard(refuse);
    for (int tries = 1; tries <= 9; tries++) {
        assert_int_equal(otlp_queue_load(&queue, SPANS),
                         tries == 5 ? OTLP_LOAD_DROPPED : OTLP_LOAD_LATER);
    }
    file_set_guard(NULL);
    deliver(&queue, 2);
    assert_int_equal(close_queue(&queue).disk_errors, 9);
}

static void stores_later_what_the_disk_refused(void **state)
{
    (void)state;
    assert_true(folder_empty(FOLDER));
    struct otlp_queue queue = open_queue(10);
    struct error err;
    assert_true(file_write_all(FIRST_FILE, "", 0, &err)); /* It is in the way. */
    add(&queue, 1);
    assert_int_equal(queue.lines[SPANS].stats.disk_errors, 1);
    assert_int_equal(queue.lines[SPANS].stats.disk_bytes, 0);
    add(&queue, 2);
    assert_int_equal(queue.lines[SPANS].stats.disk_bytes, 2 * BLOCK);
    assert_int_equal(queue.lines[SPANS].stats.queued_bytes, 0);
    deliver(&queue, 1);
    deliver(&queue, 2);
    (void)close_queue(&queue);
}

static void loses_nothing_stored_when_an_allocation_fails(void **state)
{
    (void)state;
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        store_three();
        sweep_begin(&sweep);
        struct otlp_queue queue = {.max_bytes = 1000};
        struct error err;
        if (otlp_queue_open_spool(&queue, FOLDER, UINT64_MAX, &err)) {
            add(&queue, 8);
            assert_int_not_equal(otlp_queue_load(&queue, SPANS), OTLP_LOAD_DROPPED);
        } else {
            assert_int_equal(err.kind, ERROR_KIND_MEMORY);
        }
        (void)close_queue(&queue);
        (void)sweep_end(&sweep);
        queue = open_queue(10);
        deliver(&queue, 1);
        deliver(&queue, 2);
        deliver(&queue, 4);
        (void)close_queue(&queue);
    }
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(keeps_the_order_over_restarts),
        UNIT_TEST(obeys_a_lowered_limit),
        UNIT_TEST(notices_any_cut_or_changed_byte),
        UNIT_TEST(drops_a_file_that_has_its_checksum_but_does_not_expand),
        UNIT_TEST(makes_and_locks_a_deleted_folder_again),
        UNIT_TEST(waits_for_a_busy_file_but_not_for_ever),
        UNIT_TEST(stores_later_what_the_disk_refused),
        UNIT_TEST(loses_nothing_stored_when_an_allocation_fails),
    };
    return UNIT_RUN(tests);
}
