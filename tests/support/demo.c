#include "support/demo.h"

#include <stdlib.h>

struct step {
    int64_t at_ns;
    size_t order;
    step_function *write;
    uint32_t number;
};

uint32_t demo_draw(uint32_t number, enum trait trait, uint32_t limit)
{
    uint64_t x = ((uint64_t)number << 8 | trait) + 1;
    for (int round = 0; round < 3; round++) {
        x *= UINT64_C(0x9E3779B97F4A7C15);
        x ^= x >> 29;
    }
    return (uint32_t)(x % limit);
}

int64_t demo_draw_duration_ns(uint32_t number, int64_t fastest_us)
{
    int64_t low_us =
        fastest_us << (demo_draw(number, DELAY, 16) * demo_draw(number, DELAY, 16) / 64);
    return (low_us + demo_draw(number, SPREAD, (uint32_t)low_us)) * NS_PER_US;
}

int64_t demo_draw_time_ns(uint32_t number, uint32_t count)
{
    uint32_t slot_us = 58000000 / count;
    return 100 * NS_PER_MS +
           ((int64_t)number * slot_us + demo_draw(number, WHEN, slot_us)) * NS_PER_US;
}

void demo_add(struct demo *demo, struct trace_record record, struct payload payload)
{
    record.at_ns = demo->now_ns;
    record.cpu = (uint16_t)(demo->now_ns / (7 * NS_PER_MS) % CPUS);
    record.tid = record.pid + 4;
    trace_writer_add(demo->writer, &record, payload);
    demo->totals.records++;
}

struct trace_record demo_kernel_record(enum trace_header header, uint8_t group, uint8_t opcode,
                                       uint16_t version)
{
    return (struct trace_record){
        .header = header, .group = group, .opcode = opcode, .version = version, .pid = PID_SYSTEM};
}

void demo_schedule(struct demo *demo, int64_t at_ns, step_function *write, uint32_t number)
{
    struct step step = {at_ns, demo->steps.length, write, number};
    buffer_append(&demo->steps, &step, sizeof step);
}

void demo_schedule_evenly(struct demo *demo, step_function *write, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        demo_schedule(demo, demo_draw_time_ns(i, count), write, i);
    }
}

static int compare_steps(const void *a, const void *b)
{
    const struct step *first = a;
    const struct step *second = b;
    if (first->at_ns != second->at_ns) {
        return first->at_ns < second->at_ns ? -1 : 1;
    }
    return (first->order > second->order) - (first->order < second->order);
}

bool demo_write_steps(struct demo *demo, const char *path)
{
    struct step *steps = (void *)demo->steps.data;
    size_t count = demo->steps.length / sizeof *steps;
    qsort(steps, count, sizeof *steps, compare_steps);
    demo->writer = trace_writer_open(path, &(struct trace_options){0});
    demo->totals.records = 1; /* The logfile header. */
    for (size_t i = 0; i < count; i++) {
        demo->now_ns = steps[i].at_ns;
        steps[i].write(demo, steps[i].number);
    }
    return trace_writer_close(demo->writer);
}
