#include "etl/record.h"

#include <inttypes.h>

#include "base/text.h"
#include "support/unit.h"

/* Records are written out in hex from the format's description, not by the trace writer. */
#define ORIGIN "0b000000 16000000 2100000000000000 "
#define GUID "0a f9 5e dd 98 63 a4 47 ad 34 4d ce cd ef 79 5f "
#define GUID_TEXT "dd5ef90a-6398-47a4-ad34-4dcecdef795f"
#define TIMES "0000000000000000 "
#define DESCRIPTOR "0201 03 10 04 05 0600 0700000000000080 " TIMES GUID
#define PAYLOAD "aabbcc"

enum { EARLIER_STAMP = 5 };

static const struct record_case {
    const char *name;
    const char *hex;
    const char *provider;
    const char *fields;
} record_cases[] = {
    {"system, 64-bit", "0400 02c0 2300 01 03 " ORIGIN TIMES PAYLOAD,
     "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c", "classic id 1 op 1 v4 l0 p8 tid 11 pid 22 at 33"},
    {"system, 32-bit", "0300 01c0 2300 02 05 " ORIGIN TIMES PAYLOAD,
     "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c", "classic id 2 op 2 v3 l0 p4 tid 11 pid 22 at 33"},
    {"image load is in the process group", "0300 02c0 2300 0a 03 " ORIGIN TIMES PAYLOAD,
     "2cb15d1d-5fc1-11d2-abe1-00a0c911f518", "classic id 10 op 10 v3 l0 p8 tid 11 pid 22 at 33"},
    {"an unknown group", "0200 02c0 2300 07 fe " ORIGIN TIMES PAYLOAD,
     "000000fe-0000-8000-8000-6b65726e656c", "classic id 7 op 7 v2 l0 p8 tid 11 pid 22 at 33"},
    {"compact, 64-bit", "0200 04c0 1b00 21 1a " ORIGIN PAYLOAD,
     "45d8cccd-539f-4b72-a8b7-5c683142609a", "classic id 33 op 33 v2 l0 p8 tid 11 pid 22 at 33"},
    {"compact, 32-bit", "0200 03c0 1b00 0a 09 " ORIGIN PAYLOAD,
     "ae53722e-c863-11d2-8659-00c04fa321a1", "classic id 10 op 10 v2 l0 p4 tid 11 pid 22 at 33"},
    {"perfinfo, 64-bit", "0200 11c0 1300 2e 0f 2100000000000000 " PAYLOAD,
     "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc", "classic id 46 op 46 v2 l0 p8 tid -1 pid -1 at 33"},
    {"perfinfo, 32-bit, with three counters",
     "0282 10c0 2b00 0a 01 2100000000000000 " TIMES TIMES TIMES PAYLOAD,
     "3d6fa8d4-fe05-11d0-9dda-00c04fd7ba7c", "classic id 10 op 10 v2 l0 p4 tid -1 pid -1 at 33"},
    {"classic, 64-bit", "3300 14c0 20 04 0101 " ORIGIN GUID TIMES PAYLOAD, GUID_TEXT,
     "classic id 32 op 32 v257 l4 p8 tid 11 pid 22 at 33"},
    {"classic, 32-bit", "3300 0ac0 20 04 0100 " ORIGIN GUID TIMES PAYLOAD, GUID_TEXT,
     "classic id 32 op 32 v1 l4 p4 tid 11 pid 22 at 33"},
    {"instance, 64-bit", "4b00 15c0 20 04 0100 " ORIGIN GUID TIMES TIMES GUID PAYLOAD, GUID_TEXT,
     "classic id 32 op 32 v1 l4 p8 tid 11 pid 22 at 33"},
    {"instance, 32-bit", "4b00 0bc0 20 04 0100 " ORIGIN GUID TIMES TIMES GUID PAYLOAD, GUID_TEXT,
     "classic id 32 op 32 v1 l4 p4 tid 11 pid 22 at 33"},
    {"event, 64-bit", "5300 13c0 0000 0000 " ORIGIN GUID DESCRIPTOR PAYLOAD, GUID_TEXT,
     "manifest id 258 op 5 v3 l4 p8 tid 11 pid 22 at 33"},
    {"event, 32-bit, with provider traits",
     "6300 12c0 0100 0000 " ORIGIN GUID DESCRIPTOR "1000 0c00 0000 0400 " TIMES PAYLOAD, GUID_TEXT,
     "manifest id 258 op 5 v3 l4 p4 tid 11 pid 22 at 33 extended 16"},
    {"metadata in the second item",
     "6b00 13c0 0100 0000 " ORIGIN GUID DESCRIPTOR
     "0800 0c00 0100 0000 1000 0b00 0000 0400 " TIMES PAYLOAD,
     GUID_TEXT, "tracelogging id 258 op 5 v3 l4 p8 tid 11 pid 22 at 33 extended 24"},
    {"WPP", "2b00 0090 0c00 aa00 " GUID "2100000000000000 0b000000 16000000 " PAYLOAD, GUID_TEXT,
     "wpp id 12 op 0 v0 l0 p8 tid 11 pid 22 at 33"},
    {"WPP with a sequence and a component",
     "1b00 0090 0c00 5500 ffffffff 34120000 2100000000000000 " PAYLOAD,
     "00001234-0000-8000-8000-000000777070", "wpp id 12 op 0 v0 l0 p4 tid -1 pid -1 at 33"},
    {"WPP with no stamp or pointer size", "1b00 0090 0c00 0200 " GUID PAYLOAD, GUID_TEXT,
     "wpp id 12 op 0 v0 l0 p8 tid -1 pid -1 at 5"},
};

static size_t from_hex(const char *hex, uint8_t *bytes)
{
    size_t count = 0;
    for (; *hex != '\0'; hex++) {
        if (*hex != ' ') {
            bytes[count++] = (uint8_t)(ascii_hex_digit(hex[0]) * 16 + ascii_hex_digit(hex[1]));
            hex++;
        }
    }
    return count;
}

/* Parses from a block of exactly this size, so that the sanitizer sees any stray read. */
static size_t parsed_size(const uint8_t *bytes, size_t length)
{
    uint8_t *copy = mem_alloc(length);
    assert_non_null(copy);
    struct etl_record record = {0};
    size_t size = etl_record_parse(&record, memcpy(copy, bytes, length), length);
    if (size > 0) {
        assert_true(record.event.payload_size < size && size <= length);
        assert_ptr_equal(record.event.payload + record.event.payload_size, copy + size);
    }
    mem_free(copy);
    return size;
}

static void describe(const struct event *e, char *text, size_t size)
{
    static const char *const kinds[] = {"manifest", "tracelogging", "classic", "wpp"};
    int length = snprintf(text, size, "%s id %d op %d v%d l%d p%d tid %d pid %d at %" PRId64,
                          kinds[e->kind], e->id, e->opcode, e->version, e->level, e->pointer_size,
                          (int)e->tid, (int)e->pid, e->stamp);
    if (e->extended_size > 0) {
        (void)snprintf(text + length, size - (size_t)length, " extended %d", (int)e->extended_size);
    }
}

static void parses_each_kind(void **state)
{
    const struct record_case *row = *state;
    uint8_t bytes[128] = {0};
    size_t length = from_hex(row->hex, bytes);
    struct etl_record record;
    memset(&record, 0x55, sizeof record); /* What the record before it left. */
    record.event.stamp = EARLIER_STAMP;
    record.file_pointer_size = 8;

    assert_int_equal(etl_record_parse(&record, bytes, sizeof bytes), length);
    const struct event *event = &record.event;
    char text[128];
    assert_string_equal(guid_format(event->provider, text), row->provider);
    describe(event, text, sizeof text);
    assert_string_equal(text, row->fields);
    assert_int_equal(event->payload_size, 3);
    assert_memory_equal(event->payload, "\xAA\xBB\xCC", 3);

    bool modern = event->kind == EVENT_KIND_MANIFEST || event->kind == EVENT_KIND_TRACELOGGING;
    assert_int_equal(event->keywords, modern ? UINT64_C(0x8000000000000007) : 0);
    assert_int_equal(event->task, modern ? 6 : 0);
    assert_int_equal(event->channel, modern ? 16 : 0);
    assert_ptr_equal(event->activity, modern ? bytes + 64 : NULL);
}

static void stays_within_cut_and_changed_records(void **state)
{
    const struct record_case *row = *state;
    uint8_t bytes[128] = {0};
    size_t length = from_hex(row->hex, bytes);
    for (size_t cut = 0; cut < length; cut++) {
        assert_int_equal(parsed_size(bytes, cut), 0);
    }
    for (size_t at = 0; at < length; at++) {
        /* The byte takes every value, and ends as it began. */
        for (int i = 0; i <= UINT8_MAX; i++, bytes[at]++) {
            assert_true(parsed_size(bytes, length) <= length);
        }
    }
}

static const struct bad_case {
    const char *name;
    const char *hex;
    size_t skippable;
} bad_cases[] = {
    {"an unknown marker", "0400 02e0 2300 01 03 " ORIGIN TIMES PAYLOAD, 0},
    {"an unknown kind", "0400 7fc0 2300 01 03 " ORIGIN TIMES PAYLOAD, 0},
    {"a size of zero", "0400 02c0 0000 01 03 " ORIGIN TIMES PAYLOAD, 0},
    {"counters that do not fit", "0401 02c0 2300 01 03 " ORIGIN TIMES PAYLOAD, 0},
    {"smaller than its header", "4f00 13c0 0000 0000 " ORIGIN GUID DESCRIPTOR, 0},
    {"WPP fields that do not fit", "1800 0090 0c00 aa00 " GUID ORIGIN, 0},
    {"an item of size zero", "5800 13c0 0100 0000 " ORIGIN GUID DESCRIPTOR "0000 0100 0100 0000",
     88},
    {"a missing next item", "5800 13c0 0100 0000 " ORIGIN GUID DESCRIPTOR "0800 0100 0100 0000",
     88},
};

static void refuses_bad_records(void **state)
{
    const struct bad_case *row = *state;
    uint8_t bytes[128] = {0};
    size_t length = from_hex(row->hex, bytes);
    assert_int_equal(parsed_size(bytes, length), 0);
    size_t size = 1;
    assert_non_null(etl_record_explain(bytes, length, &size));
    assert_int_equal(size, row->skippable);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(parses_each_kind, record_cases),
        UNIT_ROWS(stays_within_cut_and_changed_records, record_cases),
        UNIT_ROWS(refuses_bad_records, bad_cases),
    };
    return UNIT_RUN(tests);
}
