/* archive_fuzz.c: traces in gzip and in each form of zip. */
#include "fuzz/fuzz.h"
#include "fuzz/reading.h"
#include "fuzz/samples.h"
#include "support/archive_writer.h"

void fuzz_start(void)
{
    struct buffer trace = {0};
    struct buffer archive = {0};
    sample_trace(&trace, SAMPLE_HEADERS, (struct trace_options){.compressed = true});
    for (unsigned form = 0; form < 16; form++) {
        archive_append_zip(&archive, &trace,
                           (struct zip_options){form & 1, form & 2, form & 4, form & 8});
        fuzz_seed(archive.data, archive.length);
        buffer_truncate(&archive, 0);
    }
    archive_append_gzip(&archive, &trace);
    fuzz_seed(archive.data, archive.length);
    buffer_append(&archive, "\0\0\0", 3);
    archive_append_gzip(&archive, &(struct buffer){0});
    fuzz_seed(archive.data, archive.length);
    buffer_deinit(&archive);
    buffer_deinit(&trace);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    struct source *source = reading_open(data, size);
    if (source == NULL) {
        return false;
    }
    struct reading reading = reading_drain(source, NULL, false);
    source->close(source);
    return !reading.has_failed && reading.damaged_parts == 0;
}
