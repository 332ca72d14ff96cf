#include "exporters/otlp/retry.h"

enum { FIRST_DELAY_MS = 1000, MAX_DELAY_MS = 30000, MAX_RETRY_AFTER_S = 300 };

enum otlp_verdict otlp_retry_verdict(int status, bool reply_too_large)
{
    if (status < 200 || status == 429 || status == 502 || status == 503 || status == 504) {
        return OTLP_VERDICT_RETRY;
    }
    if (status < 300) {
        return reply_too_large ? OTLP_VERDICT_REJECTED : OTLP_VERDICT_DELIVERED;
    }
    switch (status) {
    case 400:
    case 422:
        return OTLP_VERDICT_REJECTED;
    case 401:
    case 403:
    case 404:
        return OTLP_VERDICT_BARRED;
    case 413:
        return OTLP_VERDICT_SPLIT;
    default:
        return OTLP_VERDICT_SUSPECT;
    }
}

uint64_t otlp_retry_delay_ms(uint64_t failures, int64_t retry_after_s, uint64_t retry_for_ms,
                             uint16_t random)
{
    if (retry_after_s > 0) {
        /* Never sooner, and up to a quarter later: a whole fleet may have been told the same. */
        uint64_t wish = 1000 * (uint64_t)(retry_after_s < MAX_RETRY_AFTER_S ? retry_after_s
                                                                            : MAX_RETRY_AFTER_S);
        return wish + wish / 4 * random / UINT16_MAX;
    }
    /* A longer wait would let a batch expire with no attempt made during its life. */
    uint64_t ceiling = retry_for_ms / 2 < MAX_DELAY_MS ? retry_for_ms / 2 : MAX_DELAY_MS;
    uint64_t delay = FIRST_DELAY_MS;
    for (uint64_t i = 1; i < failures && delay < ceiling; i++) {
        delay *= 2;
    }
    delay = delay < ceiling ? delay : ceiling;
    /* From half to one and a half times that, so that a fleet does not come back in step. */
    return delay / 2 + delay * random / UINT16_MAX;
}
