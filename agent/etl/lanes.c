#include "etl/lanes.h"

#include <inttypes.h>

/* A wrapped file needs two. The others are for sequence numbers that are damaged. */
enum { MAX_LANES_PER_CPU = 4 };

/* At worst every lane scans the whole file alone. With buffers of the usual sizes that reads far
 * less than this multiple of the file, even for the most CPUs. */
enum { MAX_SEARCH_FACTOR = 128 };

/* By file, with its first buffer ahead, and then by CPU. Of a CPU's lanes, the one found later
 * has the lower sequence numbers. */
static uint64_t rank(const struct lanes *lanes, const struct etl_part *part)
{
    uint64_t cpu = part->buffer.offset == 0 ? 0 : part->cpu + 1U;
    return (uint64_t)lanes->session << 48 | cpu << 32 | (UINT32_MAX - lanes->count);
}

static struct lane *add_lane(struct lanes *lanes, const struct etl_part *part, struct error *err)
{
    struct lane *lane = etl_storage_alloc(lanes->storage, sizeof *lane, err);
    if (lane == NULL) {
        return NULL;
    }
    lane->reader.file = &lanes->file;
    lane->reader.storage = lanes->storage;
    lane->reader.record = (struct etl_record){
        .event = {.clock = lanes->clock,
                  .stamp = lanes->file.header.stamp,
                  .cpu = part->cpu,
                  .session = lanes->session},
        .file_pointer_size = lanes->file.header.pointer_size,
    };
    lane->owner = lanes;
    lane->first_offset = lane->scan_from = part->buffer.offset;
    lane->rank = rank(lanes, part);
    lane->older = lanes->newest;
    lanes->newest = lane;
    lanes->count++;
    if (part->buffer.offset > 0) {
        lane->same_cpu = lanes->by_cpu[part->cpu];
        lanes->by_cpu[part->cpu] = lane;
    }
    return lane;
}

static bool starts_lane(const struct lane *latest, const struct etl_part *part)
{
    if (latest == NULL) {
        return true;
    }
    size_t count = 0;
    for (const struct lane *lane = latest; lane != NULL; lane = lane->same_cpu) {
        count++;
    }
    return part->sequence < latest->last_sequence && count < MAX_LANES_PER_CPU;
}

/* A scan that began at `scan_start` has met one of the lane's buffers. That is the lane's next
 * one only if the scan has covered all from `scan_from`. A queue that is full stays so for the
 * rest of the scan, so no buffer is passed over. */
static void offer(struct lane *lane, const struct etl_part *part, uint64_t scan_start)
{
    if (lane->queue_count < LANE_QUEUE_LENGTH && lane->scan_from >= scan_start &&
        lane->scan_from <= part->buffer.offset) {
        lane->queue[(lane->queue_start + lane->queue_count++) % LANE_QUEUE_LENGTH] = part->buffer;
        lane->scan_from = part->end;
    }
}

static bool survey_buffer(struct lanes *lanes, const struct etl_part *part, struct error *err)
{
    struct lane *lane = lanes->by_cpu[part->cpu];
    if (starts_lane(lane, part)) {
        lane = add_lane(lanes, part, err);
        if (lane == NULL) {
            return false;
        }
    }
    lane->last_offset = part->buffer.offset;
    lane->last_sequence = part->sequence;
    offer(lane, part, 0);
    lanes->buffers_found++;
    lanes->explains_loss |= part->buffer.cut;
    return true;
}

static bool buffers_are_missing(const struct lanes *lanes)
{
    /* A full circular file has had more buffers written to it than it holds. */
    const struct logfile_header *header = &lanes->file.header;
    bool full = header->circular_bytes > 0 &&
                lanes->file.file.size + header->buffer_size > header->circular_bytes;
    return header->closed && !full && lanes->buffers_found < header->buffers_written;
}

/* NULL for space that was set aside and never written. */
static const char *gap_cause(const struct lanes *lanes, uint64_t offset, const struct etl_part *gap)
{
    bool at_end = gap->end == lanes->file.file.size;
    if (gap->kind == ETL_PART_ZEROS &&
        (!lanes->file.header.closed || (at_end && !buffers_are_missing(lanes)))) {
        return NULL;
    }
    if (at_end && gap->end - offset < ETL_BUFFER_HEADER_BYTES) {
        return "the file is cut short within a buffer header";
    }
    return gap->kind == ETL_PART_ZEROS ? "zeros stand in place of a buffer"
                                       : "a buffer header is not valid";
}

static enum source_step check_buffer_count(struct lanes *lanes, struct error *err)
{
    if (lanes->explains_loss || !buffers_are_missing(lanes)) {
        return SOURCE_STEP_END;
    }
    lanes->explains_loss = true;
    etl_file_report(&lanes->file, lanes->file.file.size, 0, "the file is cut short", err);
    error_append(err, ": it has %" PRIu64 " of its %" PRIu32 " buffers", lanes->buffers_found,
                 lanes->file.header.buffers_written);
    return SOURCE_STEP_DAMAGE;
}

enum source_step lanes_survey(struct lanes *lanes, struct error *err)
{
    while (lanes->surveyed_bytes < lanes->file.file.size) {
        uint64_t offset = lanes->surveyed_bytes;
        struct etl_part part;
        if (!etl_file_read_part(&lanes->file, offset, &part, err) ||
            (part.kind == ETL_PART_BUFFER && !survey_buffer(lanes, &part, err))) {
            return SOURCE_STEP_FAILED;
        }
        lanes->surveyed_bytes = part.end;
        const char *cause = part.kind == ETL_PART_BUFFER ? NULL : gap_cause(lanes, offset, &part);
        if (cause != NULL) {
            lanes->explains_loss = true;
            etl_file_report(&lanes->file, offset, part.end - offset, cause, err);
            return SOURCE_STEP_DAMAGE;
        }
    }
    return check_buffer_count(lanes, err);
}

/* NULL only if the file has changed since the survey. */
static struct lane *find_lane(const struct lanes *lanes, const struct etl_part *part)
{
    struct lane *lane = lanes->by_cpu[part->cpu];
    while (lane != NULL && lane->first_offset > part->buffer.offset) {
        lane = lane->same_cpu;
    }
    return lane;
}

/* A lane that still has room was offered all of its buffers that the scan met, so the next scan
 * serves it too if that starts where this one ended. */
static void note_scanned(struct lanes *lanes, uint64_t start, uint64_t end)
{
    for (struct lane *lane = lanes->newest; lane != NULL; lane = lane->older) {
        if (lane->queue_count < LANE_QUEUE_LENGTH && lane->scan_from >= start &&
            lane->scan_from < end) {
            lane->scan_from = end;
        }
    }
}

/* Once the lane has a buffer, the scan ends when any queue is full, to keep the lanes together. */
static bool refill(struct lane *lane, struct error *err)
{
    struct etl_file *file = &lane->owner->file;
    uint64_t start = lane->scan_from;
    uint64_t offset = start;
    bool has_filled = false;
    while (offset <= lane->last_offset && !(has_filled && lane->queue_count > 0)) {
        struct etl_part part;
        if (!etl_file_read_part(file, offset, &part, err)) {
            return false;
        }
        struct lane *taker = part.kind == ETL_PART_BUFFER ? find_lane(lane->owner, &part) : NULL;
        if (taker != NULL) {
            bool had_room = taker->queue_count < LANE_QUEUE_LENGTH;
            offer(taker, &part, start);
            has_filled |= had_room && taker->queue_count == LANE_QUEUE_LENGTH;
        }
        offset = part.end;
    }
    if (file->searched_bytes / MAX_SEARCH_FACTOR > file->file.size) {
        return error_set(err, ERROR_KIND_CORRUPT,
                         "its buffers are too far out of time order: finding them takes more "
                         "than the limit of %d passes over the file",
                         MAX_SEARCH_FACTOR);
    }
    if (offset > lane->last_offset && lane->scan_from != offset) {
        return error_set(err, ERROR_KIND_IO, "the file changed while it was read; read a copy");
    }
    note_scanned(lane->owner, start, offset);
    return true;
}

enum source_step lane_advance(struct lane *lane, struct error *err)
{
    for (;;) {
        enum source_step step = buffer_reader_next(&lane->reader, err);
        if (step != SOURCE_STEP_END) {
            return step;
        }
        if (lane->queue_count == 0 && !refill(lane, err)) {
            return SOURCE_STEP_FAILED;
        }
        if (lane->queue_count == 0) {
            buffer_reader_release(&lane->reader);
            return SOURCE_STEP_END;
        }
        const struct etl_buffer *buffer = &lane->queue[lane->queue_start];
        lane->queue_start = (lane->queue_start + 1) % LANE_QUEUE_LENGTH;
        lane->queue_count--;
        lane->owner->bytes_started += buffer->stored_bytes;
        if (!buffer_reader_start(&lane->reader, buffer, err)) {
            return SOURCE_STEP_FAILED;
        }
    }
}

void lanes_deinit(struct lanes *lanes)
{
    while (lanes->newest != NULL) {
        struct lane *lane = lanes->newest;
        lanes->newest = lane->older;
        buffer_reader_release(&lane->reader);
        etl_storage_free(lanes->storage, lane, sizeof *lane);
    }
}
