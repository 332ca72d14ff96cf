/* facts.h: what an event tells of a process, a thread, a module or a .NET method, the same
 * whichever provider tells it. One thread. */
#ifndef STACKS_FACTS_H
#define STACKS_FACTS_H

#include "base/arena.h"
#include "base/map.h"
#include "schema/catalog.h"

enum { FACT_NAME_SIZE = 256 };

enum fact_subject { FACT_PROCESS, FACT_MODULE, FACT_THREAD, FACT_METHOD };

enum fact_verb {
    FACT_BEGINS,
    FACT_EXISTS, /* A rundown: it began at some time before. */
    FACT_ENDS,
};

struct fact {
    enum fact_subject subject;
    enum fact_verb verb;
    uint32_t pid;
    uint64_t base; /* An address, or a thread's id. */
    uint64_t size;
    char name[FACT_NAME_SIZE]; /* Without a folder, a ';' or anything that could break a line. */
};

struct fact_reader {
    struct catalog *catalog; /* Borrowed. */
    uint64_t unreadable;     /* Such events that lacked a schema, a field or memory. */
    struct map layouts;
    struct arena plans;
};

void fact_reader_init(struct fact_reader *reader, struct catalog *catalog);
void fact_reader_deinit(struct fact_reader *reader);

/* False if the event tells nothing of a subject up to `last`. */
bool fact_read(struct fact_reader *reader, const struct event *event, enum fact_subject last,
               struct fact *fact);

#endif
