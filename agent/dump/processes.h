/* processes.h: which events belong to some processes, chosen by id or by name. It learns names and
 * threads from the events. One thread. */
#ifndef DUMP_PROCESSES_H
#define DUMP_PROCESSES_H

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "schema/schema.h"

enum { PROCESS_MAX_VALUES = 64 };

struct process_choice {
    struct process_value {
        const char *text;
        uint32_t pid;
        bool is_name;
    } values[PROCESS_MAX_VALUES];
    size_t count;
    uint64_t forgotten; /* What found no room in the maps. */

    struct map named;   /* A pid -> the values that its name matches, if any */
    struct map threads; /* A thread id -> its pid */
    struct map layouts; /* A schema and pointer size -> where such events tell these things */
    struct arena plans;
};

void process_choice_init(struct process_choice *choice);
void process_choice_deinit(struct process_choice *choice);

/* Borrows `text`: an id, or an image's name with or without .exe, in which * and ? are wild. */
bool process_choice_add(struct process_choice *choice, const char *text, struct error *err);

/* Returns a bit for each value that matches. Show it every event, in order. `schema` may be NULL.
 */
uint64_t process_choice_match(struct process_choice *choice, const struct event *event,
                              const struct schema *schema);

/* The same for a process that the caller has found. `name` has no folder, and may be NULL. */
uint64_t process_choice_match_known(const struct process_choice *choice, uint32_t pid,
                                    const char *name);

#endif
