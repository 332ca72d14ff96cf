#include <math.h>

#include "base/file.h"
#include "exporters/file/exporter.h"
#include "exporters/file/json_lines.h"
#include "support/sweep.h"

static const char *const names[] = {"log", "log.1", "log.2", "log.3"};

static void clear(void)
{
    for (size_t i = 0; i < UNIT_COUNT(names); i++) {
        uv_fs_t request;
        (void)remove(names[i]);
        (void)uv_fs_rmdir(NULL, &request, names[i], NULL);
        uv_fs_req_cleanup(&request);
    }
}

static void assert_holds(const char *path, const char *expected)
{
    struct buffer text = {0};
    struct error err;
    assert_true(file_read_all(path, 1000, &text, &err));
    assert_string_equal(text.data, expected);
    buffer_deinit(&text);
}

static void append(const struct rotation *rotation, const char *lines, size_t expected)
{
    struct error err;
    assert_int_equal(rotation_append(rotation, lines, strlen(lines), &err), expected);
}

static void writes_format_1(void **state)
{
    (void)state;
    const struct attribute attributes[] = {
        {"a\"b", value_str("x\n\\\x1b", 4)},
        {"int", value_int(-3)},
        {"huge", value_uint(UINT64_MAX)},
        {"bool", value_bool(true)},
        {"took", value_dur(1500000000)},
        {"nan", value_float((double)NAN)},
        {"absent", value_null()},
    };
    struct log_record record = {.severity_text = "ERROR",
                                .severity = 17,
                                .name = "app.crash",
                                .time_unix_ns = 1000000000123456700,
                                .body = value_str("gone", 4),
                                .attributes = attributes,
                                .attribute_count = UNIT_COUNT(attributes),
                                .trace_id = {0xAB, [15] = 1},
                                .span_id = {[7] = 2}};
    struct log_batch batch = {0};
    struct buffer line = {0};
    assert_true(log_batch_add(&batch, &record));
    json_lines_append(&line, batch.first, "web1");
    assert_string_equal(
        line.data,
        "{\"version\":1,\"time\":\"2001-09-09T01:46:40.1234567Z\",\"host\":\"web1\","
        "\"name\":\"app.crash\",\"severity\":\"ERROR\",\"severity_number\":17,\"body\":\"gone\","
        "\"trace_id\":\"ab000000000000000000000000000001\",\"span_id\":\"0000000000000002\","
        "\"attributes\":{\"a\\\"b\":\"x\\n\\\\\\u001b\",\"int\":-3,"
        "\"huge\":\"18446744073709551615\",\"bool\":true,\"took\":1.5,\"nan\":\"NaN\"}}\n");
    buffer_deinit(&line);
    log_batch_deinit(&batch);
}

static void rotates_between_lines(void **state)
{
    (void)state;
    const struct rotation rotation = {"log", 8, 2};
    clear();
    append(&rotation, "{1}\n{2}\n{3}\n", 12);
    append(&rotation, "{44}\n{5}\n{6}\n{7}\n", 17);
    assert_holds("log", "{7}\n");
    assert_holds("log.1", "{5}\n{6}\n");
    assert_holds("log.2", "{44}\n");
    assert_false(file_exists("log.3"));
}

/* A reload can lower the limit while the line waits. */
static void gives_a_line_above_the_limit_a_file_to_itself(void **state)
{
    (void)state;
    clear();
    append(&(struct rotation){"log", 8, 2}, "{1}\n{22222222}\n{3}\n", 19);
    assert_holds("log", "{3}\n");
    assert_holds("log.1", "{22222222}\n");
    assert_holds("log.2", "{1}\n");
}

static void ends_a_torn_line(void **state)
{
    (void)state;
    struct error err;
    clear();
    assert_true(file_write_all("log", "{1", 2, &err));
    append(&(struct rotation){"log", 100, 1}, "{2}\n", 4);
    assert_holds("log", "{1\n{2}\n");
}

static void stays_bounded_while_it_cannot_rotate(void **state)
{
    (void)state;
    const struct rotation rotation = {"log", 4, 1};
    uv_fs_t request;
    clear();
    assert_int_equal(uv_fs_mkdir(NULL, &request, "log.1", 0700, NULL), 0);
    uv_fs_req_cleanup(&request);
    append(&rotation, "{1}\n{2}\n", 4);
    assert_holds("log", "{1}\n");
}

static void fill(struct log_batch *batch, size_t count, size_t body_bytes)
{
    static char text[5000];
    memset(text, 'x', sizeof text);
    for (size_t i = 0; i < count; i++) {
        struct log_record record = {.name = "n", .body = value_str(text, body_bytes)};
        assert_true(log_batch_add(batch, &record));
    }
}

static struct file_exporter *open_exporter(uv_loop_t *loop, uint64_t max_bytes)
{
    struct error err;
    clear();
    assert_int_equal(uv_loop_init(loop), 0);
    struct file_exporter_options options = {.file = {"log", max_bytes, 1}, .host = ""};
    struct file_exporter *exporter = file_exporter_open(loop, &options, &err);
    assert_non_null(exporter);
    return exporter;
}

static struct file_stats close_exporter(uv_loop_t *loop, struct file_exporter *exporter)
{
    struct file_stats stats;
    file_exporter_close(exporter, &stats);
    uv_run(loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(loop), 0);
    uint64_t dropped = 0;
    for (size_t i = 0; i < FILE_DROP_COUNT; i++) {
        dropped += stats.dropped[i];
    }
    assert_int_equal(stats.accepted, stats.delivered + dropped);
    return stats;
}

/* Until the loop runs, the first write never ends, as with a disk that hangs. */
static void drops_what_a_stalled_disk_leaves_no_room_for(void **state)
{
    (void)state;
    uv_loop_t loop;
    struct log_batch batch = {0};
    struct file_exporter *exporter = open_exporter(&loop, UINT32_MAX);
    fill(&batch, 300, 4000);
    for (int i = 0; i < 5; i++) {
        file_exporter_send(exporter, &batch);
    }
    struct file_stats stats = close_exporter(&loop, exporter);
    assert_int_equal(stats.dropped[FILE_DROP_QUEUE_FULL], 600);
    assert_int_equal(stats.dropped[FILE_DROP_SHUTDOWN], 900);
    log_batch_deinit(&batch);
}

static void counts_each_record_when_memory_runs_out(void **state)
{
    (void)state;
    struct log_batch batch = {0};
    fill(&batch, 3, 2000);
    fill(&batch, 1, 5000);
    fill(&batch, 1, 10);
    struct file_stats stats = {0};
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        uv_loop_t loop;
        struct file_exporter *exporter = open_exporter(&loop, 4096);
        sweep_begin(&sweep);
        file_exporter_send(exporter, &batch);
        uv_run(&loop, UV_RUN_DEFAULT);
        (void)sweep_end(&sweep);
        stats = close_exporter(&loop, exporter);
        assert_int_equal(stats.accepted, 5);
    }
    assert_int_equal(stats.delivered, 4);
    assert_int_equal(stats.dropped[FILE_DROP_TOO_LARGE], 1);
    log_batch_deinit(&batch);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(writes_format_1),
        UNIT_TEST(rotates_between_lines),
        UNIT_TEST(gives_a_line_above_the_limit_a_file_to_itself),
        UNIT_TEST(ends_a_torn_line),
        UNIT_TEST(stays_bounded_while_it_cannot_rotate),
        UNIT_TEST(drops_what_a_stalled_disk_leaves_no_room_for),
        UNIT_TEST(counts_each_record_when_memory_runs_out),
    };
    return UNIT_RUN(tests);
}
