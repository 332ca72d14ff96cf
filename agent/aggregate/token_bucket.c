#include "aggregate/token_bucket.h"

#include "base/timestamp.h"

bool token_bucket_take(struct token_bucket *bucket, int64_t now_ns)
{
    if (now_ns > bucket->last_ns || bucket->taken == 0) {
        double seconds =
            (double)timestamp_subtract(now_ns, bucket->last_ns) / (double)NS_PER_SECOND;
        double refill = seconds > 0 ? seconds * bucket->per_second : 0;
        bucket->taken = bucket->taken > refill ? bucket->taken - refill : 0;
        bucket->last_ns = now_ns;
    }
    double depth = bucket->per_second > 1 ? bucket->per_second : 1;
    if (bucket->per_second <= 0 || bucket->taken + 1 > depth) {
        return false;
    }
    bucket->taken++;
    return true;
}
