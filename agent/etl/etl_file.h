/* etl_file.h: one trace file as a run of parts: buffers, and gaps where none can be found. */
#ifndef ETL_ETL_FILE_H
#define ETL_ETL_FILE_H

#include "etl/inputs.h"
#include "etl/logfile_header.h"

enum { ETL_FILE_VIEW_BYTES = 2048 };

struct etl_file {
    const char *path; /* For messages. Like `file`, it is the input's. */
    struct file file;
    struct logfile_header header;
    uint64_t damaged_parts;
    uint64_t skipped_bytes;
    uint64_t searched_bytes; /* The cost so far of looking for headers: a full view a read. */

    /* The bytes last read in looking for a buffer header. */
    uint64_t view_offset;
    size_t view_length;
    uint8_t view[ETL_FILE_VIEW_BYTES];
};

struct etl_buffer {
    uint64_t offset;
    uint32_t stored_bytes;  /* In the file, with the header. */
    uint32_t content_bytes; /* To the end of the records, with the header, once expanded. */
    bool compressed;
    bool cut; /* Its header claims more than `stored_bytes`. */
};

enum etl_part_kind { ETL_PART_BUFFER, ETL_PART_ZEROS, ETL_PART_GARBAGE };

struct etl_part {
    enum etl_part_kind kind;
    uint64_t end; /* Where the next part starts. */

    /* For ETL_PART_BUFFER. */
    struct etl_buffer buffer;
    uint64_t sequence;
    uint16_t cpu; /* Below ETL_MAX_CPUS. */
};

/* Borrows `input`, and leaves nothing to release. Errors here give the cause only. */
bool etl_file_init(struct etl_file *file, const struct input *input, struct error *err);

/* `offset` is 0 or the end of a part, and within the file. The time taken is linear in the size of
 * the part. */
bool etl_file_read_part(struct etl_file *file, uint64_t offset, struct etl_part *part,
                        struct error *err);

/* Counts a damaged place and describes it, path included, in `err`. */
void etl_file_report(struct etl_file *file, uint64_t offset, uint64_t skipped_bytes,
                     const char *cause, struct error *err);

#endif
