/* retry.h: what to do after a request, and when. Pure functions. */
#ifndef EXPORTERS_OTLP_RETRY_H
#define EXPORTERS_OTLP_RETRY_H

#include <stdbool.h>
#include <stdint.h>

enum otlp_verdict {
    OTLP_VERDICT_DELIVERED, /* Except for what the reply itself rejects. */
    OTLP_VERDICT_RETRY,
    OTLP_VERDICT_SPLIT,
    OTLP_VERDICT_REJECTED, /* For what the request held. */
    OTLP_VERDICT_SUSPECT,  /* Rejected, and perhaps any request would be. */
    OTLP_VERDICT_BARRED,   /* Rejected for its credentials or its path. */
};

/* `status` is 0 if no reply came. */
enum otlp_verdict otlp_retry_verdict(int status, bool reply_too_large);

/* The wait after `failures` in a row, from 1. `retry_after_s` is the receiver's wish, or 0.
 * `random` is uniform over its whole range. */
uint64_t otlp_retry_delay_ms(uint64_t failures, int64_t retry_after_s, uint64_t retry_for_ms,
                             uint16_t random);

#endif
