/* fake.h: etw/api.h without Windows. It is linked in place of the real one, and its clock moves
 * only by hand. Tests deliver events on their own thread, or with `produce` on the consumer's. */
#ifndef ETW_FAKE_H
#define ETW_FAKE_H

#include <stdatomic.h>

#include "etw/api.h"
#include "support/unit.h"

enum { FAKE_SLOTS = 8, FAKE_HZ = 10000000, FAKE_SECOND = FAKE_HZ };

/* What the counter's start stands for: 2020-01-01. */
#define FAKE_START_NS INT64_C(1577836800000000000)

struct fake_session {
    char name[64];
    bool is_running;
    struct etw_session state;
    struct etw_consumer *consumer;
    atomic_bool is_delivering;
};

/* While a source is open, tests may touch only the atomic members, or those that the threads of
 * the code under test are known to have finished with. */
extern struct fake {
    struct fake_session sessions[FAKE_SLOTS];
    _Atomic int64_t counter;
    _Atomic int64_t wall_step; /* In ticks. */
    _Atomic uint64_t note;
    uint64_t starts;
    bool is_locked;

    uint32_t start_result;
    uint32_t consume_result;
    uint32_t enable_result;
    uint32_t query_result;
    uint32_t refused_properties;
    bool refuses_stack_filter;
    bool lacks_privilege;
    bool query_clears;
    bool stops_once_enabled;
    void (*produce)(const struct etw_consumer *consumer); /* Called each millisecond. */
    struct {
        uint32_t enablers;
        uint32_t pid;
        uint32_t flags;
        bool exists;
    } registration;
    atomic_bool tdh_hangs;
    atomic_int tdh_calls; /* It has a schema, with a field "F", for the event id 1 only. */

    /* A letter for each change: Start, Open, Enable, Capture, Disable, Update, stacKs, X stop. */
    char calls[256];
    struct etw_enable enabled;
    uint32_t updated_flags[2]; /* The last but one, and the last. */
    struct kernel_stack_event first_stack;
} fake;

extern const struct guid fake_provider;

void fake_reset(void);

/* The running session of that name, or NULL. */
struct fake_session *fake_find(const char *name);

struct fake_session *fake_start_foreign(const char *name);
void fake_stop(struct fake_session *session);

/* A manifest event of fake_provider. */
struct etw_record fake_record(uint16_t id, int64_t stamp);
void fake_deliver(const char *name, const struct etw_record *record);

#endif
