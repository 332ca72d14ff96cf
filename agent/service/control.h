/* control.h: the local pipe by which an administrator's command reaches the running agent. A
 * request is one line of text, and its answer the true outcome. The agent's end never blocks, and
 * belongs to one thread. */
#ifndef SERVICE_CONTROL_H
#define SERVICE_CONTROL_H

#include "base/buffer.h"
#include "base/error.h"

enum { CONTROL_MAX_REQUEST = 256, CONTROL_MAX_ANSWER = 16384 };

struct control;

/* Fails if another program has the pipe's name, and off Windows. */
struct control *control_open(struct error *err);

/* Returns a request that waits, or NULL. It stays valid until control_answer, and no other comes
 * before that. A client that takes more than 5 s to write or to read is cut off. Accepts NULL. */
const char *control_take(struct control *control);

/* Text beyond CONTROL_MAX_ANSWER is cut. */
void control_answer(struct control *control, bool is_done, const char *text);

/* Accepts NULL. */
void control_close(struct control *control);

enum control_outcome {
    CONTROL_DONE,     /* `answer` has the agent's text, */
    CONTROL_REFUSED,  /* or its reason. */
    CONTROL_NO_AGENT, /* This and the next fill `err`. */
    CONTROL_FAILED,
};

/* The command's end. It waits up to a minute. */
enum control_outcome control_ask(const char *request, struct buffer *answer, struct error *err);

#endif
