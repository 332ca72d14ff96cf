/* demo.h: what the parts of the demo trace share.
 *
 * Every happening is first scheduled as steps, which are then sorted by time and written. What a
 * step needs to know about its happening is drawn from that happening's number. */
#ifndef SUPPORT_DEMO_H
#define SUPPORT_DEMO_H

#include "base/timestamp.h"
#include "support/trace_writer.h"

#define NS_PER_US INT64_C(1000)
#define KERNEL_ADDRESS UINT64_C(0xFFFFC00000000000)

enum { CPUS = 4, STATUS_LIMIT = 600 };
enum { OPCODE_START = 1, OPCODE_END = 2, OPCODE_RUNDOWN = 3 };

/* Each process has one thread, whose id is the process's plus 4. */
enum { PID_SYSTEM = 4, PID_SVCHOST = 1180, PID_SQL = 2412, PID_SHOP = 4120, PID_API = 5288 };

struct totals {
    uint64_t records;
    uint64_t requests[STATUS_LIMIT]; /* By HTTP status. */
    uint64_t slow_requests;
    uint64_t request_ns;
    uint64_t tcp_accepts;
    uint64_t disk_operations[2]; /* Reads, then writes. */
    uint64_t disk_bytes[2];
    uint64_t hard_faults;
    uint64_t process_starts;
    uint64_t process_exits;
    uint64_t collections[3];
    uint64_t pause_ns;
    uint64_t exceptions;
    uint64_t checkouts;
    uint64_t checkout_ns;
};

struct demo {
    struct trace_writer *writer;
    struct buffer steps;
    int64_t now_ns;
    struct totals totals;
};

typedef void step_function(struct demo *demo, uint32_t number);

enum trait { WHEN, SITE, URL, OUTCOME, DELAY, SPREAD, SLOW, SIZE, DIRECTION, OWNER };

/* An arbitrary but fixed value below `limit`. */
uint32_t demo_draw(uint32_t number, enum trait trait, uint32_t limit);

/* From 1 to 16 times the fastest, with most near the low end. */
int64_t demo_draw_duration_ns(uint32_t number, int64_t fastest_us);

/* Spreads `count` happenings unevenly over the minute. */
int64_t demo_draw_time_ns(uint32_t number, uint32_t count);

/* For a step to write its records with. */
void demo_add(struct demo *demo, struct trace_record record, struct payload payload);
struct trace_record demo_kernel_record(enum trace_header header, uint8_t group, uint8_t opcode,
                                       uint16_t version);

void demo_schedule(struct demo *demo, int64_t at_ns, step_function *write, uint32_t number);
void demo_schedule_evenly(struct demo *demo, step_function *write, uint32_t count);

/* The parts. */
void demo_schedule_requests(struct demo *demo, uint32_t count);
void demo_schedule_kernel(struct demo *demo);
void demo_schedule_dotnet(struct demo *demo);
void demo_schedule_shop(struct demo *demo);

bool demo_write_steps(struct demo *demo, const char *path);

#endif
