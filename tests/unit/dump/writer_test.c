#include "dump/writer.h"

#include "base/mem.h"
#include "support/unit.h"

static const struct guid guids[] = {{{1}}, {{1, [15] = 1}}};
static const struct schema schemas[] = {{.name = "First"}, {.name = "Second"}};

/* Each bit of `choice` changes one thing about the event. */
static void add_event(struct writer *writer, const struct format *format, unsigned choice)
{
    static const struct event_clock clock = {.stamp_hz = 10000000, .counter_hz = 10000000};
    static const int64_t stamps[] = {-1, 0, 9999999, 10000000, 10000001, 19999999, 20000000};
    const struct event event = {
        .provider = &guids[choice & 1],
        .clock = &clock,
        .stamp = stamps[choice % COUNT_OF(stamps)],
        .keywords = (uint64_t)(choice & 2) << 62,
        .id = choice & 4,
        .version = choice & 8,
        .opcode = choice & 16,
        .level = choice & 32,
        .kind = (choice & 64) != 0 ? EVENT_KIND_CLASSIC : EVENT_KIND_TRACELOGGING,
        .pointer_size = 8,
        .payload = (const uint8_t *)"",
    };
    const struct stack stack = {0};
    writer_add(writer, format,
               &(struct record){&event, &schemas[choice >> 7 & 1],
                                (choice & 256) != 0 ? "Provider" : NULL, &stack});
}

static const struct format_case {
    const char *name;
    const struct format *format;
} format_cases[] = {{"text", &text_format}, {"JSON", &json_format}, {"CSV", &csv_format}};

/* A writer caches the text of kinds and seconds, and a new one has nothing cached. */
static void writes_an_event_alike_whatever_came_before(void **state)
{
    const struct format *format = ((const struct format_case *)*state)->format;
    struct writer *used = mem_zalloc(sizeof *used);
    for (unsigned count = 0; count < 1024; count++) {
        unsigned choice = count % 512;
        struct writer *fresh = mem_zalloc(sizeof *fresh);
        buffer_truncate(&used->out, 0);
        add_event(used, format, choice);
        add_event(fresh, format, choice);
        assert_string_equal(used->out.data, fresh->out.data);
        writer_deinit(fresh);
        mem_free(fresh);
    }
    writer_deinit(used);
    mem_free(used);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(writes_an_event_alike_whatever_came_before, format_cases),
    };
    return UNIT_RUN(tests);
}
