#include "reading.h"

#include <unistd.h>

#include "base/file.h"
#include "support/unit.h"

const struct guid numbered_provider = GUID_INIT(0x11223344, 0x5566, 0x7788, 0x99aa, 0xbbccddeeff00);

void add_numbered(struct trace_writer *writer, uint32_t number, uint16_t cpu, int64_t at_ns)
{
    trace_writer_add(
        writer, &(struct trace_record){.provider = &numbered_provider, .cpu = cpu, .at_ns = at_ns},
        PAYLOAD(PUT_U32(number), PUT_U32(number)));
}

void write_numbered(const char *path, struct trace_options options, uint32_t count, uint16_t cpus)
{
    struct trace_writer *writer = trace_writer_open(path, &options);
    for (uint32_t i = 0; i < count; i++) {
        add_numbered(writer, i, (uint16_t)(i % cpus), (i + INT64_C(1)) * 1000);
    }
    assert_true(trace_writer_close(writer));
}

static void note_event(struct reading *reading, const struct event *event, uint32_t *last_number)
{
    reading->events++;
    assert_true(event->pointer_size == 4 || event->pointer_size == 8);
    if (!guid_equal(event->provider, &numbered_provider) || event->payload_size < 8) {
        return;
    }
    /* Reading both ends lets the sanitizer see a payload that is not all there. */
    uint32_t number = load_u32le(event->payload);
    if (number != load_u32le(event->payload + event->payload_size - 4)) {
        return;
    }
    reading->ascending &= reading->count == 0 || number > *last_number;
    *last_number = number;
    if (reading->count < READING_MAX_NUMBERS) {
        reading->numbers[reading->count] = number;
    }
    reading->count++;
}

static void check_stats(struct reading *reading, const struct source *source)
{
    uint64_t events = 0;
    uint64_t damaged_parts = 0;
    for (size_t i = source->session_count; i-- > 0;) {
        source->read_stats(source, i, &reading->stats);
        events += reading->stats.events;
        damaged_parts += reading->stats.damaged_parts;
    }
    reading->stats.name = NULL;
    assert_int_equal(events, reading->events);
    assert_int_equal(damaged_parts, reading->damage_count);
}

static void drain(struct reading *reading, struct source *source)
{
    int64_t last_time = INT64_MIN;
    uint32_t last_number = 0;
    double progress = 0;
    const struct event *event = NULL;
    enum source_step step = SOURCE_STEP_EVENT;
    while (step == SOURCE_STEP_EVENT || step == SOURCE_STEP_DAMAGE) {
        step = source->next(source, &event, &reading->error);
        if (step == SOURCE_STEP_EVENT) {
            reading->steps_back += event_time(event) < last_time;
            last_time = event_time(event);
            note_event(reading, event, &last_number);
        } else if (step == SOURCE_STEP_DAMAGE && reading->damage_count++ == 0) {
            reading->first_damage = reading->error;
        }
        assert_true(source->progress(source) >= progress);
        progress = source->progress(source);
        reading->peak_bytes = mem_used() > reading->peak_bytes ? mem_used() : reading->peak_bytes;
    }
    reading->failed = step == SOURCE_STEP_FAILED;
    assert_true(reading->failed ? progress <= 1 : progress == 1);
    assert_int_equal(source->next(source, &event, &reading->error), step);
}

const struct reading *read_traces(const char *const *paths, size_t count)
{
    static struct reading reading;
    reading = (struct reading){.failed = true, .ascending = true};
    struct source *source = etl_source_open(paths, count, &reading.error);
    if (source != NULL) {
        drain(&reading, source);
        check_stats(&reading, source);
        source->close(source);
    }
    return &reading;
}

const struct reading *read_trace(const char *path)
{
    return read_traces(&path, 1);
}

void assert_complete(const struct reading *reading, uint32_t first, size_t count)
{
    assert_string_equal(reading->error.message, "");
    assert_false(reading->failed);
    assert_int_equal(reading->steps_back, 0);
    assert_int_equal(reading->count, count);
    assert_true(reading->ascending);
    assert_int_equal(reading->numbers[0], first);
}

struct buffer load_file(const char *path)
{
    struct buffer content = {0};
    struct error err;
    assert_true(file_read_all(path, SIZE_MAX / 8, &content, &err));
    return content;
}

/* In place: ext4 writes a file that was emptied to disk when it is closed, and tests save
 * thousands. */
void save_file(const char *path, const void *bytes, size_t count)
{
    FILE *file = fopen(path, "r+b");
    file = file != NULL ? file : fopen(path, "wb");
    assert_non_null(file);
    size_t written = fwrite(bytes, 1, count, file);
    assert_true(fflush(file) == 0 && ftruncate(fileno(file), (off_t)count) == 0);
    assert_int_equal(fclose(file), 0);
    assert_int_equal(written, count);
}

void store_u32(void *bytes, uint32_t number)
{
    for (size_t i = 0; i < sizeof number; i++) {
        ((uint8_t *)bytes)[i] = (uint8_t)(number >> (8 * i));
    }
}

void patch_file(const char *path, size_t offset, uint32_t number)
{
    struct buffer content = load_file(path);
    assert_true(offset + sizeof number <= content.length);
    store_u32(content.data + offset, number);
    save_file(path, content.data, content.length);
    buffer_deinit(&content);
}
