/* etwsim_export TRACE OUTPUT: writes a trace's events in time order, as rows that the host reads
 * without knowing the file format. */
#include <stdio.h>

#include "etl/etl_source.h"

/* The extended items and the payload follow. */
struct row {
    struct guid provider;
    struct guid activity;
    int64_t stamp;
    int64_t stamp_hz;
    uint64_t keywords;
    uint32_t pid, tid, extended_size, payload_size;
    uint16_t id, version, task, cpu;
    uint8_t opcode, level, channel, pointer_size;
    uint32_t kind;
};

static bool write_row(FILE *out, const struct event *event)
{
    struct row row = {
        .provider = *event->provider,
        .activity = event->activity != NULL ? *event->activity : (struct guid){{0}},
        .stamp = event->stamp,
        .stamp_hz = event->clock->stamp_hz,
        .keywords = event->keywords,
        .pid = event->pid,
        .tid = event->tid,
        .extended_size = event->extended_size,
        .payload_size = event->payload_size,
        .id = event->id,
        .version = event->version,
        .task = event->task,
        .cpu = event->cpu,
        .opcode = event->opcode,
        .level = event->level,
        .channel = event->channel,
        .pointer_size = event->pointer_size,
        .kind = event->kind,
    };
    return fwrite(&row, sizeof row, 1, out) == 1 &&
           fwrite(event->extended, 1, row.extended_size, out) == row.extended_size &&
           fwrite(event->payload, 1, row.payload_size, out) == row.payload_size;
}

static bool write_rows(struct source *source, const char *path, struct error *err)
{
    FILE *out = fopen(path, "wb");
    if (out == NULL) {
        return error_set(err, ERROR_KIND_IO, "cannot create %s", path);
    }
    bool written = true;
    enum source_step step = SOURCE_STEP_EVENT;
    while (written && step != SOURCE_STEP_END && step != SOURCE_STEP_FAILED) {
        const struct event *event = NULL;
        step = source->next(source, &event, err);
        written = step != SOURCE_STEP_EVENT || write_row(out, event);
    }
    if (fclose(out) != 0 || !written) {
        return error_set(err, ERROR_KIND_IO, "cannot write %s", path);
    }
    return step == SOURCE_STEP_END;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("usage: etwsim_export TRACE OUTPUT\n", stderr);
        return 2;
    }
    struct error err = {0};
    struct source *source = etl_source_open((const char *[]){argv[1]}, 1, &err);
    bool ok = source != NULL && write_rows(source, argv[2], &err);
    if (source != NULL) {
        source->close(source);
    }
    if (!ok) {
        (void)fprintf(stderr, "etwsim_export: %s\n", err.message);
    }
    return ok ? 0 : 1;
}
