#include "etl/unpack.h"

#include <zlib.h>

#include "base/mem.h"
#include "etl/logfile_header.h"
#include "etl/scratch.h"

enum { INPUT_BYTES = 64 * 1024, OUTPUT_BYTES = 128 * 1024, GZIP_WINDOW = MAX_WBITS + 16 };

_Static_assert((int)OUTPUT_BYTES >= (int)ETL_FILE_START_BYTES, "the first block holds the header");

static const char cut_short[] = "the archive is cut short";
static const char wrong_sum[] = "the checksum does not match, so some values may be wrong";

struct job {
    const struct file *archive;
    const struct packed *packed;
    uint64_t offset; /* Of what has not been read yet. */
    uint64_t room;
    struct file *out;
    const char *damage;
    bool has_ended;
    uLong crc;
    z_stream stream;
    uint8_t input[INPUT_BYTES];
    uint8_t output[OUTPUT_BYTES];
};

static void *allocate(void *context, uInt count, uInt size)
{
    (void)context;
    return mem_calloc(count, size);
}

static void release(void *context, void *block)
{
    (void)context;
    mem_free(block);
}

uint64_t unpack_allowance(uint64_t archive_bytes)
{
    const uint64_t most = (uint64_t)UNPACK_MAX_GIB << 30;
    uint64_t allowed = ((uint64_t)UNPACK_FREE_MIB << 20) +
                       UNPACK_MAX_RATIO * (archive_bytes < most ? archive_bytes : most);
    return allowed < most ? allowed : most;
}

static bool refuse_size(struct error *err)
{
    return error_set(err, ERROR_KIND_IO,
                     "archives may unpack to %d MiB plus %d times their size, and to %d GiB at "
                     "most; unpack this one yourself",
                     UNPACK_FREE_MIB, UNPACK_MAX_RATIO, UNPACK_MAX_GIB);
}

/* Leaves no input only at the end of the packed data. */
static bool refill(struct job *job, struct error *err)
{
    if (job->stream.avail_in > 0) {
        return true;
    }
    uint64_t left = job->packed->end - job->offset;
    job->stream.next_in = job->input;
    job->stream.avail_in = left < INPUT_BYTES ? (uInt)left : INPUT_BYTES;
    job->offset += job->stream.avail_in;
    return file_read_at(job->archive, job->offset - job->stream.avail_in, job->input,
                        job->stream.avail_in, err);
}

static bool flush(struct job *job, struct error *err)
{
    uInt count = OUTPUT_BYTES - job->stream.avail_out;
    struct logfile_header header;
    if (job->out->size == 0 && !logfile_header_parse(&header, job->output, count, err)) {
        err->kind = ERROR_KIND_CORRUPT;
        return job->damage != NULL ? error_set(err, ERROR_KIND_CORRUPT, "%s", job->damage)
                                   : error_wrap(err, "once unpacked");
    }
    if (count > job->room) {
        return refuse_size(err);
    }
    job->room -= count;
    if (job->packed->has_sums) {
        job->crc = crc32(job->crc, job->output, count);
    }
    job->stream.next_out = job->output;
    job->stream.avail_out = OUTPUT_BYTES;
    return scratch_append(job->out, job->output, count, err);
}

static void copy_some(struct job *job)
{
    z_stream *stream = &job->stream;
    uInt count = stream->avail_in < stream->avail_out ? stream->avail_in : stream->avail_out;
    memcpy(stream->next_out, stream->next_in, count);
    stream->next_in += count;
    stream->avail_in -= count;
    stream->next_out += count;
    stream->avail_out -= count;
    job->has_ended = count == 0;
}

/* Another member may follow one of gzip, and so may zeros that fill a block. */
static bool seek_member(struct job *job, struct error *err)
{
    z_stream *stream = &job->stream;
    while (refill(job, err)) {
        if (stream->avail_in == 0 || *stream->next_in != 0) {
            job->has_ended = stream->avail_in == 0;
            (void)inflateReset(stream);
            return true;
        }
        stream->next_in++;
        stream->avail_in--;
    }
    return false;
}

static bool inflate_some(struct job *job, struct error *err)
{
    int result = inflate(&job->stream, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) {
        return error_no_memory(err);
    }
    if (result == Z_STREAM_END && job->packed->packing == PACKING_GZIP) {
        return seek_member(job, err);
    }
    job->has_ended = result != Z_OK;
    if (result == Z_BUF_ERROR) {
        job->damage = cut_short;
    } else if (result != Z_OK && result != Z_STREAM_END) {
        const char *reason = job->stream.msg;
        job->damage = reason != NULL && strcmp(reason, "incorrect data check") == 0
                          ? wrong_sum
                          : "the compressed data is damaged";
    }
    return true;
}

static bool run(struct job *job, struct error *err)
{
    const struct packed *packed = job->packed;
    while (!job->has_ended) {
        if (!refill(job, err)) {
            return false;
        }
        if (packed->packing == PACKING_STORED) {
            copy_some(job);
        } else if (!inflate_some(job, err)) {
            return false;
        }
        if ((job->has_ended || job->stream.avail_out == 0) && !flush(job, err)) {
            return false;
        }
        if (packed->has_sums && job->out->size > packed->unpacked_bytes) {
            job->damage = "it is larger than the archive says";
            return true;
        }
    }
    if (job->damage == NULL && packed->has_sums) {
        job->damage = job->out->size < packed->unpacked_bytes ? cut_short
                      : job->crc != packed->crc               ? wrong_sum
                                                              : NULL;
    }
    return true;
}

bool unpack_trace(const struct file *archive, const struct packed *packed, uint64_t *room,
                  struct file *out, const char **damage, struct error *err)
{
    *out = (struct file){.descriptor = -1};
    if (packed->has_sums && packed->unpacked_bytes > *room) {
        return refuse_size(err);
    }
    struct job *job = mem_zalloc(sizeof *job);
    if (job == NULL) {
        return error_no_memory(err);
    }
    job->archive = archive;
    job->packed = packed;
    job->offset = packed->offset;
    job->room = *room;
    job->out = out;
    job->stream = (z_stream){
        .zalloc = allocate, .zfree = release, .next_out = job->output, .avail_out = OUTPUT_BYTES};
    int window = packed->packing == PACKING_GZIP ? GZIP_WINDOW : -MAX_WBITS;
    bool ok = (inflateInit2(&job->stream, window) == Z_OK || error_no_memory(err)) &&
              scratch_create(out, err) && run(job, err);
    (void)inflateEnd(&job->stream);
    *room = job->room;
    *damage = job->damage;
    mem_free(job);
    if (!ok) {
        file_close(out);
    }
    return ok;
}
