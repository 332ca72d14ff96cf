/* token_bucket.h: a rate limit on event time, one second deep. */
#ifndef AGGREGATE_TOKEN_BUCKET_H
#define AGGREGATE_TOKEN_BUCKET_H

#include <stdbool.h>
#include <stdint.h>

/* Set `per_second` and leave the rest zero; the bucket then starts full. */
struct token_bucket {
    double per_second;
    double taken;
    int64_t last_ns;
};

bool token_bucket_take(struct token_bucket *bucket, int64_t now_ns);

#endif
