/* lanes.h: a file's buffers, sorted into lanes whose events are each in time order.
 *
 * A lane is the buffers of one CPU, in file order. The first buffer is a lane of its own, and a
 * CPU starts another lane where its sequence numbers step back, as they do at the place where a
 * circular file was last written.
 *
 * No index of the file is kept. A lane knows its next few buffers, and when it runs out it scans
 * on for more, for the other lanes as well as for itself. */
#ifndef ETL_LANES_H
#define ETL_LANES_H

#include "etl/buffer_reader.h"

enum { LANE_QUEUE_LENGTH = 32 };

struct lane {
    struct buffer_reader reader; /* Its record is the lane's current event. */
    struct lanes *owner;
    uint64_t rank; /* Unique in the source. At equal times, the lower goes first. */

    struct lane *older;    /* The file's lane that was found before this one. */
    struct lane *same_cpu; /* The same among this CPU's. */
    uint64_t first_offset; /* Of its buffers. */
    uint64_t last_offset;
    uint64_t last_sequence;
    uint64_t scan_from; /* All of its buffers before this offset have been queued. */
    size_t queue_start;
    size_t queue_count;
    struct etl_buffer queue[LANE_QUEUE_LENGTH];
};

/* The owner zeroes it, initialises `file`, and sets the next three fields. */
struct lanes {
    struct etl_file file;
    struct etl_storage *storage;
    const struct event_clock *clock;
    uint16_t session;

    struct lane *newest;
    size_t count;
    uint64_t bytes_started; /* Of the buffers that lanes have begun to read. */
    uint64_t surveyed_bytes;
    uint64_t buffers_found;
    bool explains_loss; /* The survey met damage that may have taken buffers with it. */
    struct lane *by_cpu[ETL_MAX_CPUS];
};

/* Walks the buffer headers to find the lanes. Call it again after each SOURCE_STEP_DAMAGE, until
 * it returns SOURCE_STEP_END. Failures here and below give the cause only. */
enum source_step lanes_survey(struct lanes *lanes, struct error *err);

/* Moves to the lane's next event. The survey must have ended. */
enum source_step lane_advance(struct lane *lane, struct error *err);

void lanes_deinit(struct lanes *lanes);

#endif
