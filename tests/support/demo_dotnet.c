/* demo_dotnet.c: the collections and exceptions of the two workers. */
#include "support/demo.h"

enum { COLLECTIONS = 48, EXCEPTIONS = 14 };

static const struct guid dotnet = GUID_INIT(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4);
static const uint32_t workers[] = {PID_SHOP, PID_API};

/* The workers take turns, so each has its own run of collection numbers. */
static struct trace_record gc_record(uint32_t number, uint16_t id, uint8_t opcode, uint16_t version)
{
    return (struct trace_record){.provider = &dotnet,
                                 .id = id,
                                 .opcode = opcode,
                                 .version = version,
                                 .level = 4,
                                 .task = 1,
                                 .keywords = 0x1,
                                 .pid = workers[number % 2]};
}

static uint32_t generation(uint32_t number)
{
    uint32_t count = number / 2 + 1;
    return (uint32_t)(count % 4 == 0) + (count % 12 == 0);
}

static int64_t pause_ns(uint32_t number)
{
    return (900 + demo_draw(number, SPREAD, 1200)) * NS_PER_US << (2 * generation(number));
}

static void write_suspend(struct demo *demo, uint32_t number)
{
    demo_add(demo, gc_record(number, 9, 10, 1),
             PAYLOAD(PUT_U32(1), PUT_U32(number / 2), PUT_U16(8)));
}

static void write_collection_start(struct demo *demo, uint32_t number)
{
    demo_add(demo, gc_record(number, 1, 1, 2),
             PAYLOAD(PUT_U32(number / 2 + 1), PUT_U32(generation(number)), PUT_U32(0), PUT_U32(0),
                     PUT_U16(8), PUT_U64(0)));
    demo->totals.collections[generation(number)]++;
}

static void write_collection_end(struct demo *demo, uint32_t number)
{
    demo_add(demo, gc_record(number, 2, 2, 1),
             PAYLOAD(PUT_U32(number / 2 + 1), PUT_U32(generation(number)), PUT_U16(8)));
    demo_add(demo, gc_record(number, 4, 133, 1),
             PAYLOAD(PUT_U64(8 << 20), PUT_U64(600000),
                     PUT_U64((2000 + demo_draw(number, SIZE, 3000)) << 10), PUT_U64(0),
                     PUT_U64((90000 + 150 * number) << 10), PUT_U64(0), PUT_U64(24 << 20),
                     PUT_U64(0), PUT_U64(0), PUT_U64(0), PUT_U32(12), PUT_U32(40), PUT_U32(2100),
                     PUT_U16(8)));
}

static void write_restart(struct demo *demo, uint32_t number)
{
    demo_add(demo, gc_record(number, 3, 132, 1), PAYLOAD(PUT_U16(8)));
    demo->totals.pause_ns += (uint64_t)pause_ns(number);
}

static void write_exception(struct demo *demo, uint32_t number)
{
    bool timeout = number % 3 != 0;
    demo_add(
        demo,
        (struct trace_record){.provider = &dotnet,
                              .id = 80,
                              .opcode = 1,
                              .version = 1,
                              .level = 2,
                              .task = 7,
                              .keywords = 0x200008000,
                              .pid = workers[number % 2]},
        PAYLOAD(PUT_UTF16(timeout ? "System.TimeoutException" : "System.InvalidOperationException"),
                PUT_UTF16(timeout ? "The database did not answer." : "The cart is empty."),
                PUT_POINTER(0x7FF8A0012340), PUT_U32(timeout ? 0x80131505 : 0x80131509),
                PUT_U16(0x10), PUT_U16(8)));
    demo->totals.exceptions++;
}

void demo_schedule_dotnet(struct demo *demo)
{
    for (uint32_t i = 0; i < COLLECTIONS; i++) {
        int64_t start = demo_draw_time_ns(i, COLLECTIONS);
        demo_schedule(demo, start, write_suspend, i);
        demo_schedule(demo, start + 60 * NS_PER_US, write_collection_start, i);
        demo_schedule(demo, start + pause_ns(i) - 40 * NS_PER_US, write_collection_end, i);
        demo_schedule(demo, start + pause_ns(i), write_restart, i);
    }
    demo_schedule_evenly(demo, write_exception, EXCEPTIONS);
}
