#include "etw/answer.h"

#include "base/mem.h"

/* What is described can grow between two calls. */
enum { FIRST_BYTES = 4096, MAX_ATTEMPTS = 5 };

uint32_t answer_ask(struct answer *answer, enum etw_question question,
                    const struct etw_record *subject)
{
    answer->bytes = (struct cursor){0};
    uint32_t size = FIRST_BYTES;
    uint32_t code = ETW_BUFFER_TOO_SMALL;
    for (int i = 0; i < MAX_ATTEMPTS && code == ETW_BUFFER_TOO_SMALL && size <= ANSWER_MAX_BYTES;
         i++) {
        if (size > answer->room) {
            answer_deinit(answer);
            answer->storage = mem_zalloc(size);
            if (answer->storage == NULL) {
                return ETW_NO_MEMORY;
            }
            answer->room = size;
        }
        size = answer->room;
        code = etw_ask(question, subject, answer->storage, &size);
    }
    if (code == ETW_OK) {
        answer->bytes = cursor_over(answer->storage, size < answer->room ? size : answer->room);
    }
    return code;
}

void answer_deinit(struct answer *answer)
{
    mem_free(answer->storage);
    *answer = (struct answer){0};
}
