/* code_map.h: names for the addresses of a stack. It learns from events which process had an id,
 * and which module or .NET method an address, from when until when. What a rundown lists counts as
 * having been there before, so after a whole trace it can answer for any time in it. One thread. */
#ifndef STACKS_CODE_MAP_H
#define STACKS_CODE_MAP_H

#include "base/buffer.h"
#include "stacks/facts.h"
#include "stacks/leases.h"

struct code_map {
    struct fact_reader reader;
    struct leases leases;
    enum fact_subject last;
};

/* A process at one moment. Its name, like a frame's, lasts until code_map_forget. */
struct code_process {
    const char *name; /* NULL if it is not known. */
    uint32_t pid;
    uint32_t generation; /* Among those that had the id. */
    int64_t at_ns;
};

struct code_frame {
    const char *name; /* "" if nothing is known there; the offset is then the address. */
    uint64_t offset;
    bool is_bare; /* It has no offset, as a method has none. */
};

/* It learns of the subjects up to `last`. */
void code_map_init(struct code_map *map, struct catalog *catalog, enum fact_subject last,
                   size_t max_bytes);
void code_map_deinit(struct code_map *map);

/* Show it events in order. */
void code_map_note(struct code_map *map, const struct event *event);

/* For live events: lets go of what ended before a time. */
void code_map_forget(struct code_map *map, int64_t before_ns);

/* The id of a thread's process, or EVENT_NO_ID. */
uint32_t code_map_owner(const struct code_map *map, uint32_t tid, int64_t at_ns);

struct code_process code_map_process(const struct code_map *map, uint32_t pid, int64_t at_ns);

struct code_frame code_map_frame(struct code_map *map, const struct code_process *process,
                                 uint64_t address);

/* Appends "ntdll.dll+0x1a2b", "Shop.Cart.Add" or "0x7ff61000". */
void code_frame_append(struct buffer *out, const struct code_frame *frame);

#endif
