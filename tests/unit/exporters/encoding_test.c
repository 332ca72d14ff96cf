/* Reads requests back with a decoder that knows only the protobuf wire format. The expected field
 * numbers and types are those of the OTLP specification, not of proto/. */
#include "base/cursor.h"
#include "exporters/gzip.h"
#include "exporters/otlp/batch.h"
#include "exporters/otlp/metrics.h"
#include "exporters/otlp/spans.h"
#include "samples.h"
#include "support/unit.h"

enum wire_type { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES, WIRE_FIXED32 = 5, WIRE_ABSENT };

struct field {
    enum wire_type type;
    uint64_t number;
    struct cursor bytes;
};

static uint64_t read_varint(struct cursor *cursor)
{
    uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            return number;
        }
    }
}

static struct field find_field(struct cursor message, uint64_t wanted, uint64_t index)
{
    while (message.left > 0) {
        uint64_t tag = read_varint(&message);
        struct field field = {.type = (enum wire_type)(tag & 7)};
        assert_true(field.type < WIRE_ABSENT);
        field.number = field.type == WIRE_FIXED64   ? cursor_u64le(&message)
                       : field.type == WIRE_FIXED32 ? cursor_u32le(&message)
                                                    : read_varint(&message);
        if (field.type == WIRE_BYTES) {
            field.bytes = cursor_over(cursor_take(&message, field.number), field.number);
        }
        assert_false(message.overrun);
        if (tag >> 3 == wanted && index-- == 0) {
            return field;
        }
    }
    return (struct field){.type = WIRE_ABSENT};
}

/* "2.9:1" is the second field 9 of the first field 2. */
static struct field follow(struct cursor message, const char *path)
{
    char *rest = NULL;
    uint64_t number = strtoull(path, &rest, 10);
    uint64_t index = *rest == ':' ? strtoull(rest + 1, &rest, 10) : 0;
    struct field field = find_field(message, number, index);
    return *rest == '.' ? follow(field.bytes, rest + 1) : field;
}

static struct buffer expand(const struct otlp_batch *batch)
{
    struct buffer plain = {0};
    assert_true(gzip_expand(batch->body, batch->length, buffer_extend(&plain, batch->plain_length),
                            batch->plain_length, &(struct error){0}));
    return plain;
}

static struct otlp_batch_list pack_metrics(const struct snapshot *snapshot, size_t first,
                                           size_t count)
{
    const struct attribute host = {"host.name", TEXT_VALUE("web1")};
    struct otlp_builder builder = {0};
    struct otlp_batch_list list = {0};
    Otlp__Resource *resource = otlp_builder_resource(&builder, &host, 1);
    otlp_batch_pack(&otlp_metrics_codec,
                    otlp_metrics_build(&builder, resource, snapshot, first, count), count, &list);
    otlp_builder_deinit(&builder);
    return list;
}

static struct otlp_batch_list pack_spans(struct span_batch spans)
{
    struct otlp_builder builder = {0};
    struct otlp_batch_list list = {0};
    const struct span_record *next = spans.first;
    Otlp__Resource *resource = otlp_builder_resource(&builder, NULL, 0);
    otlp_batch_pack(&otlp_spans_codec, otlp_spans_build(&builder, resource, &next, spans.count),
                    spans.count, &list);
    otlp_builder_deinit(&builder);
    span_batch_deinit(&spans);
    return list;
}

static void release(struct otlp_batch_list *list)
{
    while (list->first != NULL) {
        struct otlp_batch *batch = list->first;
        list->first = batch->next;
        mem_free(batch);
    }
}

#define VARINT(number) WIRE_VARINT, (uint64_t)(number), NULL
#define FIXED64(number) WIRE_FIXED64, (uint64_t)(number), NULL
#define BYTES(literal) WIRE_BYTES, sizeof(literal) - 1, literal
#define ABSENT WIRE_ABSENT, 0, NULL

struct field_case {
    const char *name;
    const char *path;
    enum wire_type type;
    uint64_t number;
    const char *bytes;
};

static const struct field_case metric_cases[] = {
    {"resource key", "1.1.1.1", BYTES("host.name")},
    {"resource value", "1.1.1.2.1", BYTES("web1")},
    {"scope", "1.2.1.1", BYTES("etwmeter")},
    {"name", "1.2.2.1", BYTES("disk.io")},
    {"description", "1.2.2.2", BYTES("Bytes moved.")},
    {"unit", "1.2.2.3", BYTES("By")},
    {"a counter is cumulative", "1.2.2.7.2", VARINT(2)},
    {"a counter is monotonic", "1.2.2.7.3", VARINT(1)},
    {"start", "1.2.2.7.1.2", FIXED64(1000)},
    {"time", "1.2.2.7.1.3", FIXED64(2000)},
    {"a zero is sent", "1.2.2.7.1.6", FIXED64(0)},
    {"the largest integer", "1.2.2.7.1:1.6", FIXED64(INT64_MAX)},
    {"text attribute", "1.2.2.7.1:1.7.2.1", BYTES("C:")},
    {"negative attribute", "1.2.2.7.1:1.7:1.2.3", VARINT(-5)},
    {"false attribute", "1.2.2.7.1:1.7:2.2.2", VARINT(0)},
    {"float attribute", "1.2.2.7.1:1.7:3.2.4", FIXED64(0x3FE0000000000000)},
    {"an up-down counter is not monotonic", "1.2.2:1.7.3", ABSENT},
    {"negative point", "1.2.2:1.7.1.6", FIXED64(-3)},
    {"gauge", "1.2.2:2.5.1.4", FIXED64(0x3FB999999999999A)},
    {"histogram is cumulative", "1.2.2:3.9.2", VARINT(2)},
    {"histogram attribute", "1.2.2:3.9.1.9.1", BYTES("disk.name")},
    {"histogram count", "1.2.2:3.9.1.4", FIXED64(3)},
    {"histogram sum", "1.2.2:3.9.1.5", FIXED64(0x4004000000000000)},
    {"histogram buckets", "1.2.2:3.9.1.6",
     BYTES("\2\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0")},
    {"histogram bounds", "1.2.2:3.9.1.7",
     BYTES("\x7B\x14\xAE\x47\xE1\x7A\x74\x3F\0\0\0\0\0\0\xF0\x3F")},
    {"a minimum of zero is sent", "1.2.2:3.9.1.11", FIXED64(0)},
    {"histogram maximum", "1.2.2:3.9.1.12", FIXED64(0x4004000000000000)},
    {"exponential is cumulative", "1.2.2:4.10.2", VARINT(2)},
    {"exponential attribute", "1.2.2:4.10.1.1.1", BYTES("disk.name")},
    {"exponential count", "1.2.2:4.10.1.4", FIXED64(4)},
    {"exponential sum", "1.2.2:4.10.1.5", FIXED64(0x4005000000000000)},
    {"scale 1 in zigzag", "1.2.2:4.10.1.6", VARINT(2)},
    {"zeros", "1.2.2:4.10.1.7", FIXED64(1)},
    {"offset -2 in zigzag", "1.2.2:4.10.1.8.1", VARINT(3)},
    {"exponential buckets", "1.2.2:4.10.1.8.2", BYTES("\2\0\1")},
    {"exponential minimum", "1.2.2:4.10.1.12", FIXED64(0)},
    {"exponential maximum", "1.2.2:4.10.1.13", FIXED64(0x3FF4000000000000)},
    {"no sixth metric", "1.2.2:5", ABSENT},
};

static const struct field_case span_cases[] = {
    {"trace id", "1.2.2.1", BYTES("0123456789abcdef")},
    {"span id", "1.2.2.2", BYTES("ABCDEFGH")},
    {"no parent", "1.2.2.4", ABSENT},
    {"name", "1.2.2.5", BYTES("GET")},
    {"kind", "1.2.2.6", VARINT(2)},
    {"start", "1.2.2:1.7", FIXED64(1)},
    {"end", "1.2.2:1.8", FIXED64(11)},
    {"attribute", "1.2.2.9.2.1", BYTES("xxx")},
    {"success has no status", "1.2.2.15", ABSENT},
    {"sampled", "1.2.2.16", WIRE_FIXED32, 1, NULL},
    {"failure", "1.2.2:1.15.3", VARINT(2)},
};

static void check_field(struct otlp_batch_list list, const struct field_case *row)
{
    assert_non_null(list.first);
    struct buffer plain = expand(list.first);
    struct field field = follow(cursor_over(plain.data, plain.length), row->path);
    assert_int_equal(field.type, row->type);
    assert_int_equal(field.number, row->number);
    if (row->bytes != NULL) {
        assert_memory_equal(field.bytes.next, row->bytes, row->number);
    }
    buffer_deinit(&plain);
    release(&list);
}

static void encodes_metrics(void **state)
{
    struct snapshot *snapshot = sample_snapshot();
    check_field(pack_metrics(snapshot, 0, SAMPLE_POINTS), *state);
    snapshot_release(snapshot);
}

static void encodes_spans(void **state)
{
    check_field(pack_spans(sample_spans(2, 3)), *state);
}

static void keeps_times_in_order(void **state)
{
    (void)state;
    struct span_batch spans = sample_spans(1, 0);
    spans.first->start_unix_ns = 50;
    spans.first->end_unix_ns = -1;
    check_field(pack_spans(spans), &(struct field_case){"", "1.2.2.8", FIXED64(50)});

    struct snapshot *snapshot = sample_snapshot();
    snapshot->time_unix_ns = 7; /* The clock was set back to before the series began. */
    check_field(pack_metrics(snapshot, 0, 1), &(struct field_case){"", "1.2.2.7.1.2", FIXED64(7)});
    snapshot_release(snapshot);
}

/* Splitting down to single points must give what encoding each point alone gives. */
static void check_split(const struct snapshot *snapshot, const struct otlp_batch *batch,
                        size_t first)
{
    struct otlp_batch_list direct = pack_metrics(snapshot, first, batch->items);
    assert_int_equal(batch->length, direct.first->length);
    assert_memory_equal(batch->body, direct.first->body, batch->length);
    release(&direct);

    struct otlp_batch_list parts = {0};
    otlp_batch_split(&otlp_metrics_codec, batch, &parts);
    assert_int_equal(parts.too_large, batch->items == 1);
    if (batch->items > 1) {
        assert_non_null(parts.first);
        assert_ptr_equal(parts.first->next, parts.last);
        assert_int_equal(parts.first->items + parts.last->items, batch->items);
        check_split(snapshot, parts.first, first);
        check_split(snapshot, parts.last, first + parts.first->items);
    }
    release(&parts);
}

static void splits_within_and_between_metrics(void **state)
{
    (void)state;
    struct snapshot *snapshot = sample_snapshot();
    struct otlp_batch_list list = pack_metrics(snapshot, 0, SAMPLE_POINTS);
    check_split(snapshot, list.first, 0);
    release(&list);
    check_field(pack_metrics(snapshot, 1, 2),
                &(struct field_case){"", "1.2.2.7.1.6", FIXED64(INT64_MAX)});
    snapshot_release(snapshot);
}

/* Either can come from a file of the disk queue. */
static void does_not_split_what_is_not_as_its_count_and_signal_say(void **state)
{
    (void)state;
    struct otlp_batch_list list = pack_spans(sample_spans(2, 3));
    struct otlp_batch_list parts = {0};
    assert_non_null(list.first);
    otlp_batch_split(&otlp_metrics_codec, list.first, &parts);
    list.first->items = 5;
    otlp_batch_split(&otlp_spans_codec, list.first, &parts);
    assert_null(parts.first);
    assert_int_equal(parts.damaged, 2 + 5);
    release(&list);
}

static void stays_under_4_mib(void **state)
{
    (void)state;
    struct span_batch spans = sample_spans(9, 1024 * 1024);
    struct span_batch giant = sample_spans(1, 4 * 1024 * 1024);
    spans.first->attributes = giant.first->attributes;
    struct otlp_batch_list list = pack_spans(spans);
    span_batch_deinit(&giant);
    assert_int_equal(list.too_large, 1);
    uint64_t next_start = 1;
    for (const struct otlp_batch *batch = list.first; batch != NULL; batch = batch->next) {
        struct buffer plain = expand(batch);
        assert_true(plain.length < 4 * 1024 * 1024);
        struct cursor scope = follow(cursor_over(plain.data, plain.length), "1.2").bytes;
        for (size_t i = 0; i < batch->items; i++) {
            assert_int_equal(follow(find_field(scope, 2, i).bytes, "7").number, next_start++);
        }
        assert_int_equal(find_field(scope, 2, batch->items).type, WIRE_ABSENT);
        buffer_deinit(&plain);
    }
    assert_int_equal(next_start, 9);
    release(&list);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(encodes_metrics, metric_cases),
        UNIT_ROWS(encodes_spans, span_cases),
        UNIT_TEST(keeps_times_in_order),
        UNIT_TEST(splits_within_and_between_metrics),
        UNIT_TEST(does_not_split_what_is_not_as_its_count_and_signal_say),
        UNIT_TEST(stays_under_4_mib),
    };
    return UNIT_RUN(tests);
}
