/* queue_fuzz.c: the disk queue. An input is a row of files, each a `struct head` and its bytes. The
 * target wraps those as docs/delivery.md says, as far as the head asks, so that what lies behind
 * the checksums is reached. Then it reads, splits and settles what the queue finds. */
#include <string.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "exporters/gzip.h"
#include "exporters/otlp/logs.h"
#include "exporters/otlp/metrics.h"
#include "exporters/otlp/queue.h"
#include "exporters/otlp/spans.h"
#include "fuzz/fuzz.h"
#include "support/folder.h"

#define FOLDER "queue"

enum { MAX_FILES = 4, MAX_SPLITS = 2, SEED_ITEMS = 4, NAME_SIZE = 96, DISK_BYTES = 1 << 20 };

enum form {
    FORM_REQUEST,
    FORM_BODY, /* With its plain length in front. */
    FORM_FILE,
    FORM_NAME, /* Of an empty file. */
    FORM_COUNT,
};

struct head {
    uint8_t form;
    uint8_t signal;
    uint8_t number;
    uint8_t items;
    uint16_t length;
};

static const struct otlp_codec *const codecs[OTLP_SIGNAL_COUNT] = {
    &otlp_metrics_codec, &otlp_spans_codec, &otlp_logs_codec};

static void ignore(enum log_level level, const char *message)
{
    (void)level, (void)message;
}

static void add_seed(struct buffer *all, enum otlp_signal signal, const ProtobufCMessage *request)
{
    struct head head = {FORM_REQUEST, (uint8_t)signal, (uint8_t)(signal + 1), SEED_ITEMS,
                        (uint16_t)protobuf_c_message_get_packed_size(request)};
    size_t start = all->length;
    buffer_append(all, &head, sizeof head);
    protobuf_c_message_pack(request, (uint8_t *)buffer_extend(all, head.length));
    fuzz_seed(all->data + start, all->length - start);
}

static struct snapshot *make_snapshot(const struct attribute *label)
{
    static const enum metric_type types[SEED_ITEMS] = {METRIC_COUNTER, METRIC_GAUGE,
                                                       METRIC_HISTOGRAM, METRIC_EXP_HISTOGRAM};
    const struct histogram_point histogram = {
        .count = 3, .buckets = (const uint64_t[]){1, 2}, .bucket_count = 2};
    struct snapshot *snapshot = snapshot_create(2);
    for (size_t i = 0; i < SEED_ITEMS; i++) {
        const struct metric_info info = {"m", "s", "", types[i], (const double[]){1}, 1};
        snapshot_add_metric(snapshot, &info, 1);
        snapshot_add_point(snapshot,
                           &(struct snapshot_point){.attributes = label,
                                                    .attribute_count = 1,
                                                    .number = value_int(1),
                                                    .histogram = i < 2 ? NULL : &histogram,
                                                    .exemplars = &(struct exemplar){1, 1, "t", "s"},
                                                    .exemplar_count = 1});
    }
    return snapshot_finish(snapshot);
}

void fuzz_start(void)
{
    log_divert(ignore);
    const struct attribute label = {"k", value_str("v", 1)};
    struct span_record span = {.trace_id = "t", .name = label.value, .failed = true, .next = &span};
    struct log_record record = {.body = value_int(1), .name = "n", .next = &record};
    struct snapshot *snapshot = make_snapshot(&label);
    struct otlp_builder builder = {0};
    Otlp__Resource *resource = otlp_builder_resource(&builder, &label, 1);
    struct buffer all = {0};
    add_seed(&all, OTLP_SIGNAL_METRICS,
             otlp_metrics_build(&builder, resource, snapshot, 0, SEED_ITEMS));
    add_seed(
        &all, OTLP_SIGNAL_SPANS,
        otlp_spans_build(&builder, resource, &(const struct span_record *){&span}, SEED_ITEMS));
    add_seed(
        &all, OTLP_SIGNAL_LOGS,
        otlp_logs_build(&builder, resource, &(const struct log_record *){&record}, SEED_ITEMS));
    static const char name[] = "7ffffffffffffff0-logs-1-20.otlpq2";
    buffer_append(&all, &(struct head){.form = FORM_NAME, .length = sizeof name},
                  sizeof(struct head));
    buffer_append(&all, name, sizeof name);
    fuzz_seed(all.data, all.length);
    buffer_deinit(&all);
    otlp_builder_deinit(&builder);
    snapshot_release(snapshot);
}

static void write_named(const char *name, const void *bytes, size_t length)
{
    char path[sizeof FOLDER + NAME_SIZE];
    (void)snprintf(path, sizeof path, FOLDER "/%s", name);
    (void)file_write_new(path, bytes, length, &(struct error){0}); /* Not every name can be had. */
}

static void write_file(struct head head, const uint8_t *bytes)
{
    enum form form = head.form % FORM_COUNT;
    char name[NAME_SIZE];
    if (form == FORM_NAME) {
        (void)snprintf(name, sizeof name, "%.*s", head.length, (const char *)bytes);
        name[strcspn(name, "/")] = '\0';
        write_named(name, "", 0);
        return;
    }
    struct buffer file = {0};
    buffer_append(&file, "ETWQ....", form == FORM_FILE ? 0 : 8);
    if (form == FORM_REQUEST) {
        buffer_append(&file, &(uint32_t){head.length}, 4);
        gzip_compress(bytes, head.length, &file);
    } else {
        buffer_append(&file, bytes, head.length);
    }
    (void)snprintf(name, sizeof name, "%016x-%s-%d-%zu.otlpq1", head.number,
                   otlp_signal_name(head.signal % OTLP_SIGNAL_COUNT), head.items, file.length - 12);
    if (form != FORM_FILE) {
        uLong sum = crc32_z(0, (const Bytef *)name, strlen(name));
        sum = crc32_z(sum, (const Bytef *)file.data + 8, file.length - 8);
        memcpy(file.data + 4, &(uint32_t){(uint32_t)sum}, 4);
    }
    write_named(name, file.data, file.length);
    buffer_deinit(&file);
}

static struct otlp_queue open_queue(void)
{
    struct otlp_queue queue = {.max_bytes = DISK_BYTES};
    FUZZ_CHECK(otlp_queue_open_spool(&queue, FOLDER, DISK_BYTES, &(struct error){0}));
    return queue;
}

static void split_first(struct otlp_queue *queue, enum otlp_signal signal, int *splits)
{
    struct otlp_batch_list parts = {0};
    otlp_batch_split(codecs[signal], queue->lines[signal].first, &parts);
    FUZZ_CHECK(parts.no_memory == 0);
    otlp_queue_replace(queue, signal, &parts);
    ++*splits;
}

/* Splits at first, and then delivers if `delivers`. */
static void work_off(struct otlp_queue *queue, enum otlp_signal signal, bool delivers)
{
    const struct otlp_line *line = &queue->lines[signal];
    for (int splits = 0; line->first != NULL && (delivers || splits < MAX_SPLITS);) {
        enum otlp_load load = otlp_queue_load(queue, signal);
        FUZZ_CHECK(load != OTLP_LOAD_LATER);
        if (load == OTLP_LOAD_DROPPED) {
            continue;
        }
        uint8_t *plain = otlp_batch_expand(line->first, &(struct error){0});
        FUZZ_CHECK(plain != NULL);
        mem_free(plain);
        if (delivers || line->first->items == 1) {
            otlp_queue_settle(queue, signal, 0);
        } else {
            split_first(queue, signal, &splits);
        }
    }
}

/* Returns how many items were lost. */
static uint64_t run_queue(struct otlp_queue *queue, bool delivers)
{
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        work_off(queue, signal, delivers);
    }
    otlp_queue_deinit(queue);
    uint64_t lost = 0;
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        const struct otlp_stats *stats = &queue->lines[signal].stats;
        FUZZ_CHECK(stats->accepted == stats->delivered + otlp_stats_lost(stats) + stats->queued);
        lost += otlp_stats_lost(stats);
    }
    return lost;
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    struct error err;
    FUZZ_CHECK(file_make_folder(FOLDER, &err) && folder_empty(FOLDER));
    struct cursor input = cursor_over(data, size);
    for (int count = 0; count < MAX_FILES && input.left >= sizeof(struct head); count++) {
        struct head head;
        memcpy(&head, cursor_take(&input, sizeof head), sizeof head);
        head.length = (uint16_t)(head.length < input.left ? head.length : input.left);
        write_file(head, cursor_take(&input, head.length));
    }

    struct otlp_queue first = open_queue();
    uint64_t lost = run_queue(&first, false);
    struct otlp_queue second = open_queue();
    uint64_t kept = 0;
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        FUZZ_CHECK(second.lines[signal].stats.accepted == first.lines[signal].stats.queued);
        kept += first.lines[signal].stats.queued;
    }
    return lost + run_queue(&second, true) == 0 && kept > 0;
}
