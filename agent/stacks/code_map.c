#include "stacks/code_map.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/timestamp.h"

/* Two providers tell of one start within this time, and a process's last events follow its end. */
#define SLACK_NS NS_PER_SECOND

enum { IDLE_PID = 0, SYSTEM_PID = 4 };

/* The spaces of ids are those of no process, and drivers are the modules of the idle process. */
static uint64_t space_of(enum fact_subject subject, uint32_t pid, uint32_t generation)
{
    return (uint64_t)pid << 32 | (uint32_t)(generation << 2) | subject;
}

static struct lease_place id_place(enum fact_subject subject, uint64_t id)
{
    return (struct lease_place){space_of(subject, 0, 0), id};
}

void code_map_init(struct code_map *map, struct catalog *catalog, enum fact_subject last,
                   size_t max_bytes)
{
    fact_reader_init(&map->reader, catalog);
    leases_init(&map->leases, max_bytes);
    map->last = last;
}

void code_map_deinit(struct code_map *map)
{
    leases_deinit(&map->leases);
    fact_reader_deinit(&map->reader);
}

static void end(struct lease *lease, int64_t at_ns)
{
    if (lease != NULL && lease->until_ns == INT64_MAX) {
        lease->until_ns = at_ns;
    }
}

static void end_process(struct code_map *map, struct lease *process, uint32_t pid, int64_t at_ns)
{
    uint32_t generation = process == NULL ? 0 : process->value;
    end(process, at_ns);
    at_ns = timestamp_add(at_ns, SLACK_NS);
    leases_end_space(&map->leases, space_of(FACT_MODULE, pid, generation), at_ns);
    leases_end_space(&map->leases, space_of(FACT_METHOD, pid, generation), at_ns);
}

static void note_process(struct code_map *map, const struct fact *fact, int64_t at_ns)
{
    struct lease_place place = id_place(FACT_PROCESS, fact->pid);
    struct lease *known = leases_find_id(&map->leases, place, INT64_MAX);
    bool is_told_again = known != NULL && known->until_ns == INT64_MAX &&
                         at_ns <= timestamp_add(known->from_ns, SLACK_NS);
    if (fact->verb == FACT_BEGINS && !is_told_again && fact->pid != IDLE_PID) {
        end_process(map, known, fact->pid, at_ns);
        struct lease *process = leases_add(&map->leases, place, 0, fact->name, at_ns);
        if (process != NULL) {
            process->value = known == NULL ? 1 : known->value + 1;
        }
        return;
    }
    known = known != NULL ? known : leases_add(&map->leases, place, 0, fact->name, INT64_MIN);
    if (fact->verb == FACT_ENDS) {
        end_process(map, known, fact->pid, at_ns);
    }
}

static void note_lease(struct code_map *map, const struct fact *fact, struct lease_place place,
                       int64_t at_ns)
{
    struct lease *known = leases_find_id(&map->leases, place, INT64_MAX);
    bool is_same = known != NULL && known->value == fact->pid && known->size == fact->size &&
                   text_equal_nocase(known->name, fact->name) &&
                   (known->until_ns == INT64_MAX || fact->verb == FACT_ENDS);
    if (!is_same) {
        end(known, at_ns);
        int64_t from_ns = known == NULL ? INT64_MIN : known->until_ns;
        from_ns = fact->verb == FACT_BEGINS || from_ns > at_ns ? at_ns : from_ns;
        known = leases_add(&map->leases, place, fact->size, fact->name, from_ns);
    }
    if (known != NULL) {
        known->value = fact->pid;
        end(fact->verb == FACT_ENDS ? known : NULL, at_ns);
    }
}

/* A driver's load names whichever process asked for it. */
static bool is_driver(const struct fact *fact, uint8_t pointer_size)
{
    return fact->subject == FACT_MODULE &&
           (fact->base >> 63 != 0 ||
            (pointer_size == 4 && fact->pid == SYSTEM_PID && fact->base >> 31 != 0));
}

void code_map_note(struct code_map *map, const struct event *event)
{
    struct fact fact;
    if (!fact_read(&map->reader, event, map->last, &fact)) {
        return;
    }
    int64_t at_ns = event_time(event);
    if (fact.subject == FACT_PROCESS) {
        note_process(map, &fact, at_ns);
    } else if (fact.subject == FACT_THREAD) {
        note_lease(map, &fact, id_place(FACT_THREAD, fact.base), at_ns);
    } else {
        fact.pid = is_driver(&fact, event->pointer_size) ? IDLE_PID : fact.pid;
        uint64_t space =
            space_of(fact.subject, fact.pid, code_map_process(map, fact.pid, at_ns).generation);
        note_lease(map, &fact, (struct lease_place){space, fact.base}, at_ns);
    }
}

void code_map_forget(struct code_map *map, int64_t before_ns)
{
    leases_forget(&map->leases, before_ns);
}

uint32_t code_map_owner(const struct code_map *map, uint32_t tid, int64_t at_ns)
{
    const struct lease *thread = leases_find_id(&map->leases, id_place(FACT_THREAD, tid), at_ns);
    return thread == NULL ? EVENT_NO_ID : thread->value;
}

struct code_process code_map_process(const struct code_map *map, uint32_t pid, int64_t at_ns)
{
    const struct lease *known = leases_find_id(&map->leases, id_place(FACT_PROCESS, pid), at_ns);
    return known == NULL ? (struct code_process){NULL, pid, 0, at_ns}
                         : (struct code_process){known->name, pid, known->value, at_ns};
}

struct code_frame code_map_frame(struct code_map *map, const struct code_process *process,
                                 uint64_t address)
{
    /* A precompiled method lies within a module. */
    const uint64_t spaces[] = {space_of(FACT_METHOD, process->pid, process->generation),
                               space_of(FACT_MODULE, process->pid, process->generation),
                               space_of(FACT_MODULE, IDLE_PID, 0)};
    for (size_t i = address >> 63 != 0 ? 2 : 0; i < COUNT_OF(spaces); i++) {
        const struct lease *lease =
            leases_find_address(&map->leases, spaces[i], address, process->at_ns);
        if (lease != NULL) {
            return (struct code_frame){lease->name, i == 0 ? 0 : address - lease->base, i == 0};
        }
    }
    return (struct code_frame){"", address, false};
}

void code_frame_append(struct buffer *out, const struct code_frame *frame)
{
    buffer_append_text(out, frame->name);
    if (!frame->is_bare) {
        buffer_printf(out, "%s0x%" PRIx64, frame->name[0] == '\0' ? "" : "+", frame->offset);
    }
}
