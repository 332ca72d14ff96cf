/* demo_shop.c: the events of the shop's own provider. */
#include "support/demo.h"

enum { CHECKOUTS = 200, CACHE_MISSES = 75 };

static const struct guid shop = GUID_INIT(0xc6f3587f, 0x6179, 0x52cd, 0xc5fc, 0x16ed4a0c7832);

/* TraceLogging's numbers for the types of fields. */
#define TEXT_FIELD(name) PUT_ANSI(name), PUT_U8(2)
#define U32_FIELD(name) PUT_ANSI(name), PUT_U8(8)

/* An extended item that begins with its own size. */
static void append_sized(struct buffer *out, struct payload parts)
{
    payload_append(out, PAYLOAD(PUT_U16(0)), 0);
    payload_append(out, parts, 0);
    if (!out->failed) {
        out->data[0] = (char)out->length; /* All are shorter than 128 bytes. */
    }
}

/* The shop's own provider uses TraceLogging, so each event carries its name and layout. */
static void add_shop_event(struct demo *demo, struct trace_record record, struct payload layout,
                           struct payload payload)
{
    enum { METADATA = 11, TRAITS = 12, CHANNEL = 11 };
    struct buffer traits = {0};
    struct buffer metadata = {0};
    append_sized(&traits, PAYLOAD(PUT_ANSI("Contoso-Shop")));
    append_sized(&metadata, layout);
    const struct trace_item items[] = {
        {TRAITS, PAYLOAD(PUT_BYTES(traits.data, traits.length))},
        {METADATA, PAYLOAD(PUT_BYTES(metadata.data, metadata.length))}};
    record.provider = &shop;
    record.pid = PID_SHOP;
    record.channel = CHANNEL;
    record.level = 4;
    record.items = items;
    record.item_count = COUNT_OF(items);
    demo_add(demo, record, payload);
    buffer_deinit(&traits);
    buffer_deinit(&metadata);
}

static const struct payment {
    const char *method;
    int64_t fastest_us;
} payments[] = {{"card", 90000}, {"card", 90000}, {"wallet", 30000}, {"invoice", 4000}};

static const struct payment *payment_of(uint32_t number)
{
    return &payments[demo_draw(number, OWNER, COUNT_OF(payments))];
}

static int64_t checkout_ns(uint32_t number)
{
    return demo_draw_duration_ns(number, payment_of(number)->fastest_us);
}

static void write_checkout_start(struct demo *demo, uint32_t number)
{
    struct guid activity = GUID_INIT(number + 1, 0x5409, 0x4000, 0x8000, 0);
    char customer[32];
    (void)snprintf(customer, sizeof customer, "c%u@example.com",
                   (unsigned)demo_draw(number, URL, 8));
    add_shop_event(
        demo, (struct trace_record){.opcode = OPCODE_START, .keywords = 0x1, .activity = &activity},
        PAYLOAD(PUT_U8(0), PUT_ANSI("CheckoutStart"), U32_FIELD("OrderId"), TEXT_FIELD("Customer"),
                TEXT_FIELD("Method")),
        PAYLOAD(PUT_U32(5000 + number), PUT_ANSI(customer), PUT_ANSI(payment_of(number)->method)));
}

static void write_checkout_stop(struct demo *demo, uint32_t number)
{
    struct guid activity = GUID_INIT(number + 1, 0x5409, 0x4000, 0x8000, 0);
    bool is_declined = demo_draw(number, OUTCOME, 10) == 0;
    add_shop_event(
        demo, (struct trace_record){.opcode = OPCODE_END, .keywords = 0x1, .activity = &activity},
        PAYLOAD(PUT_U8(0), PUT_ANSI("CheckoutStop"), TEXT_FIELD("Result"), U32_FIELD("Items")),
        PAYLOAD(PUT_ANSI(is_declined ? "declined" : "paid"),
                PUT_U32(1 + demo_draw(number, SIZE, 20))));
    demo->totals.checkouts++;
    demo->totals.checkout_ns += (uint64_t)checkout_ns(number);
}

static void write_cache_miss(struct demo *demo, uint32_t number)
{
    add_shop_event(demo, (struct trace_record){.keywords = 0x2},
                   PAYLOAD(PUT_U8(0), PUT_ANSI("CacheMiss"), TEXT_FIELD("Cache"), U32_FIELD("Sku")),
                   PAYLOAD(PUT_ANSI(demo_draw(number, OWNER, 3) == 0 ? "prices" : "products"),
                           PUT_U32(demo_draw(number, URL, 90000))));
}

void demo_schedule_shop(struct demo *demo)
{
    for (uint32_t i = 0; i < CHECKOUTS; i++) {
        int64_t start = demo_draw_time_ns(i, CHECKOUTS + 10);
        demo_schedule(demo, start, write_checkout_start, i);
        demo_schedule(demo, start + checkout_ns(i), write_checkout_stop, i);
    }
    demo_schedule_evenly(demo, write_cache_miss, CACHE_MISSES);
}
