#include "exporters/otlp/queue.h"

#include "samples.h"
#include "support/unit.h"

#define METRICS OTLP_SIGNAL_METRICS
#define SPANS OTLP_SIGNAL_SPANS

/* The queue reads no body, so a batch only claims a length. Tests tell batches apart by giving
 * each a different power of two as its number of items. */
static struct otlp_batch *batch_of(size_t items, size_t bytes, struct otlp_batch *next)
{
    struct otlp_batch *batch = mem_alloc(sizeof *batch);
    assert_non_null(batch);
    *batch = (struct otlp_batch){.next = next, .items = items, .length = bytes - sizeof *batch};
    return batch;
}

static void add(struct otlp_queue *queue, enum otlp_signal signal, struct otlp_batch *first)
{
    queue->serial++;
    otlp_queue_add(queue, signal, &(struct otlp_batch_list){.first = first}, 0);
    assert_balanced(queue->lines[signal].stats);
}

static void finish(struct otlp_queue *queue)
{
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        assert_balanced(queue->lines[signal].stats);
    }
    otlp_queue_deinit(queue);
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        assert_balanced(queue->lines[signal].stats);
        assert_int_equal(queue->lines[signal].stats.queued, 0);
    }
}

static void drops_the_oldest_of_any_signal(void **state)
{
    (void)state;
    struct otlp_queue queue = {.max_bytes = 300};
    add(&queue, SPANS, batch_of(1, 100, NULL));
    add(&queue, METRICS, batch_of(2, 100, NULL));
    add(&queue, SPANS, batch_of(4, 100, NULL));
    assert_false(queue.changed);
    add(&queue, SPANS, batch_of(8, 200, NULL));
    assert_true(queue.changed);
    assert_int_equal(queue.lines[SPANS].stats.dropped[OTLP_DROP_QUEUE_FULL], 1);
    assert_int_equal(queue.lines[METRICS].stats.dropped[OTLP_DROP_QUEUE_FULL], 2);
    assert_int_equal(queue.lines[SPANS].stats.queued_bytes, 300);
    finish(&queue);
    assert_int_equal(queue.lines[SPANS].stats.dropped[OTLP_DROP_SHUTDOWN], 4 + 8);
}

static void keeps_the_batch_in_use(void **state)
{
    (void)state;
    struct otlp_queue queue = {.max_bytes = 200};
    add(&queue, SPANS, batch_of(1, 100, batch_of(2, 100, NULL)));
    queue.lines[SPANS].sending = true;
    add(&queue, SPANS, batch_of(4, 100, NULL));
    assert_int_equal(queue.lines[SPANS].stats.queued, 1 + 4);
    add(&queue, SPANS, batch_of(8, 150, NULL));
    assert_int_equal(queue.lines[SPANS].stats.queued, 1);
    add(&queue, SPANS, batch_of(16, 100, NULL));
    assert_int_equal(queue.lines[SPANS].stats.queued, 1 + 16);
    finish(&queue);
}

static void an_oversized_batch_displaces_nothing(void **state)
{
    (void)state;
    struct otlp_queue queue = {.max_bytes = 200};
    add(&queue, SPANS, batch_of(1, 100, batch_of(2, 201, batch_of(4, 100, NULL))));
    assert_int_equal(queue.lines[SPANS].stats.queued, 1 + 4);
    assert_int_equal(queue.lines[SPANS].stats.dropped[OTLP_DROP_QUEUE_FULL], 2);
    finish(&queue);
}

static void supersedes_what_waits(void **state)
{
    (void)state;
    struct otlp_queue queue = {.max_bytes = 1000};
    add(&queue, METRICS, batch_of(1, 100, batch_of(2, 100, NULL)));
    add(&queue, METRICS, batch_of(4, 100, batch_of(8, 100, NULL)));
    queue.lines[METRICS].sending = true;
    otlp_queue_supersede(&queue, METRICS, 1);
    assert_int_equal(queue.lines[METRICS].stats.superseded, 4 + 8);
    otlp_queue_supersede(&queue, METRICS, 0);
    assert_int_equal(queue.lines[METRICS].stats.queued, 1);
    assert_int_equal(otlp_stats_lost(&queue.lines[METRICS].stats), 0);
    finish(&queue);
}

static void rejects_no_more_than_was_sent(void **state)
{
    (void)state;
    struct otlp_queue queue = {.max_bytes = 1000};
    add(&queue, SPANS, batch_of(8, 100, batch_of(16, 100, NULL)));
    otlp_queue_settle(&queue, SPANS, 3);
    otlp_queue_settle(&queue, SPANS, 1000);
    assert_int_equal(queue.lines[SPANS].stats.delivered, 5);
    assert_int_equal(queue.lines[SPANS].stats.rejected, 3 + 16);
    finish(&queue);
}

static void parts_keep_their_place(void **state)
{
    (void)state;
    struct otlp_queue queue = {.max_bytes = 1000};
    add(&queue, SPANS, batch_of(7, 100, batch_of(8, 100, NULL)));
    const struct otlp_batch_list parts = {batch_of(1, 90, batch_of(2, 90, NULL)), .no_memory = 4};
    otlp_queue_replace(&queue, SPANS, &parts);
    const struct otlp_line *line = &queue.lines[SPANS];
    assert_int_equal(line->first->items, 1);
    assert_int_equal(line->first->next->items, 2);
    assert_int_equal(line->last->items, 8);
    assert_int_equal(line->stats.accepted, 15);
    assert_int_equal(line->stats.dropped[OTLP_DROP_NO_MEMORY], 4);
    finish(&queue);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(drops_the_oldest_of_any_signal),       UNIT_TEST(keeps_the_batch_in_use),
        UNIT_TEST(an_oversized_batch_displaces_nothing), UNIT_TEST(supersedes_what_waits),
        UNIT_TEST(rejects_no_more_than_was_sent),        UNIT_TEST(parts_keep_their_place),
    };
    return UNIT_RUN(tests);
}
