/* outcome.h: what a receiver's reply says. Nothing here touches the network. */
#ifndef EXPORTERS_OTLP_OUTCOME_H
#define EXPORTERS_OTLP_OUTCOME_H

#include "exporters/otlp/destination.h"

enum { OTLP_MAX_REPLY_BYTES = 4 * 1024 * 1024 };

/* Everything is borrowed, and untrusted. */
struct otlp_reply {
    int status;               /* Below 200 if no reply came, */
    const char *failure;      /* and then this says why. */
    const char *content_type; /* NULL if it is absent, as is the next. */
    const char *location;
    int64_t retry_after_s;
    const struct buffer *body;
    bool is_too_large;
};

struct otlp_outcome {
    int status; /* 0 if no reply came. */
    bool reply_too_large;
    int64_t retry_after_s;
    uint64_t rejected; /* By a partial success. */
    char remark[400];  /* For the operator; empty after a plain success. No secret is in it. */
};

struct otlp_outcome otlp_outcome_read(const struct otlp_reply *reply,
                                      const struct otlp_destination *destination);

#endif
