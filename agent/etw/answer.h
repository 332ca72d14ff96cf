/* answer.h: asks Windows for a description whose size is not known beforehand. */
#ifndef ETW_ANSWER_H
#define ETW_ANSWER_H

#include "base/cursor.h"
#include "etw/api.h"

enum { ANSWER_MAX_BYTES = 4 * 1024 * 1024 };

/* A zeroed one is ready for use. */
struct answer {
    void *storage;
    uint32_t room;
    struct cursor bytes; /* Empty after a failure. */
};

/* As etw_ask. An answer over the limit gives ETW_BUFFER_TOO_SMALL. */
uint32_t answer_ask(struct answer *answer, enum etw_question question,
                    const struct etw_record *subject);

/* Leaves it ready for use. */
void answer_deinit(struct answer *answer);

#endif
