/* traces_main.c: writes the made-up traces of the benchmark.
 *
 *     bench_traces sched|labels|requests COUNT FILE */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/trace_writer.h"

enum { CPUS = 16, THREADS_PER_CPU = 25, CONTEXT_SWITCH = 36, READY_THREAD = 50, WAITING = 5 };

static const struct guid http = GUID_INIT(0xdd5ef90a, 0x6398, 0x47a4, 0xad34, 0x4dcecdef795f);

static uint32_t thread_of(uint64_t number)
{
    return 4 * (1 + (uint32_t)(number % ((uint64_t)CPUS * THREADS_PER_CPU)));
}

/* A thread is readied, and 3 us later takes over the CPU from the one before. */
static void add_switch(struct trace_writer *writer, uint64_t number)
{
    struct trace_record record = {.header = TRACE_HEADER_PERFINFO,
                                  .at_ns = 5000 * (int64_t)(number + 1),
                                  .cpu = (uint16_t)(number % CPUS),
                                  .group = TRACE_GROUP_THREAD,
                                  .opcode = READY_THREAD,
                                  .version = 2};
    trace_writer_add(writer, &record, PAYLOAD(PUT_U32(thread_of(number + CPUS)), PUT_ZEROS(4)));
    record.at_ns += 3000;
    record.opcode = CONTEXT_SWITCH;
    trace_writer_add(writer, &record,
                     PAYLOAD(PUT_U32(thread_of(number + CPUS)), PUT_U32(thread_of(number)),
                             PUT_ZEROS(6), PUT_U8(WAITING), PUT_ZEROS(9)));
}

/* 10,000 requests a second, each of 50 us, for a pool of the given name. */
static void add_request_for(struct trace_writer *writer, uint64_t number, const char *pool)
{
    struct guid activity = {{1}};
    memcpy(activity.bytes + 8, &number, sizeof number);
    struct trace_record record = {.at_ns = 100000 * (int64_t)(number + 1),
                                  .cpu = (uint16_t)(number % CPUS),
                                  .provider = &http,
                                  .id = 1,
                                  .related = &activity};
    trace_writer_add(writer, &record, PAYLOAD(PUT_U64(number + 1), PUT_U64(1), PUT_U32(0)));
    record.related = NULL;
    record.activity = &activity;
    record.at_ns += 10000;
    record.id = 3;
    trace_writer_add(writer, &record,
                     PAYLOAD(PUT_POINTER(0), PUT_U64(number + 1), PUT_U32(1), PUT_UTF16(pool),
                             PUT_UTF16("http://shop:80/"), PUT_U32(0)));
    record.at_ns += 40000;
    record.id = 12;
    trace_writer_add(writer, &record, PAYLOAD(PUT_U64(number + 1), PUT_U16(200)));
}

static void add_request(struct trace_writer *writer, uint64_t number)
{
    add_request_for(writer, number, "DefaultAppPool");
}

static void add_request_with_new_label(struct trace_writer *writer, uint64_t number)
{
    char pool[32];
    (void)snprintf(pool, sizeof pool, "pool-%" PRIu64, number);
    add_request_for(writer, number, pool);
}

static const struct kind {
    const char *name;
    void (*add)(struct trace_writer *writer, uint64_t number);
} kinds[] = {
    {"sched", add_switch},
    {"labels", add_request_with_new_label},
    {"requests", add_request},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 4 && i < COUNT_OF(kinds); i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            uint64_t count = strtoull(argv[2], NULL, 10);
            struct trace_writer *writer = trace_writer_open(argv[3], &(struct trace_options){0});
            for (uint64_t number = 0; number < count; number++) {
                kinds[i].add(writer, number);
            }
            return trace_writer_close(writer) ? EXIT_SUCCESS : EXIT_FAILURE;
        }
    }
    (void)fputs("usage: bench_traces sched|labels|requests COUNT FILE\n", stderr);
    return 2;
}
