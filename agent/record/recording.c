#include "record/recording.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "etl/etl_source.h"
#include "etw/ownership.h"
#include "etw/recorder.h"
#include "record/interrupt.h"
#include "record/trace_path.h"

enum { NAP_MS = 50, NAPS_PER_POLL = 10 };

struct recording {
    const struct recording_options *options;
    struct trace_paths paths;
    struct interrupt interrupt;
    struct recorder recorders[2];
    size_t count;
    bool has_filled_disk;
};

static void add(struct recording *recording, const struct session_options *session, bool is_kernel)
{
    static const uint32_t modes[] = {[RECORDING_SEQUENTIAL] = ETW_MODE_SEQUENTIAL,
                                     [RECORDING_CIRCULAR] = ETW_MODE_CIRCULAR,
                                     [RECORDING_ROLLING] = ETW_MODE_NEW_FILE};
    if (session->subscription == NULL) {
        return;
    }
    struct recorder *recorder = &recording->recorders[recording->count];
    recorder->options = *session;
    recorder->options.name = is_kernel ? "etwmeter-record-kernel" : "etwmeter-record";
    recorder->options.is_system_logger = is_kernel;
    recorder->options.role = SESSION_ROLE_RECORD;
    recorder->path = recording->count++ == 0 ? recording->paths.main : recording->paths.kernel;
    recorder->file_mode = modes[recording->options->mode];
    recorder->max_file_mib = recording->options->max_file_mib;
}

static bool start(struct recording *recording, const struct catalog *catalog, struct error *err)
{
    add(recording, &recording->options->user, false);
    add(recording, &recording->options->kernel, true);
    for (size_t i = 0; i < recording->count; i++) {
        if (!recorder_start(&recording->recorders[i], catalog, err)) {
            return false;
        }
    }
    for (size_t i = 0; i < recording->count; i++) {
        log_info("session '%s' is recording to %s", recording->recorders[i].options.name,
                 recording->recorders[i].path);
    }
    return true;
}

static bool is_full(const struct recorder *recorder)
{
    struct file file;
    struct error ignored;
    if (recorder->file_mode != ETW_MODE_SEQUENTIAL ||
        !file_open_read(&file, recorder->path, &ignored)) {
        return false;
    }
    uint64_t kib = file.size / 1024;
    file_close(&file);
    return kib + recorder->run.buffer_kib >= (uint64_t)recorder->max_file_mib * 1024;
}

static bool all_run(struct recording *recording)
{
    for (size_t i = 0; i < recording->count; i++) {
        struct recorder *recorder = &recording->recorders[i];
        if (recorder_poll(recorder)) {
            continue;
        }
        if (is_full(recorder)) {
            log_info("%s is full at %" PRIu32 " MiB, which ends the recording", recorder->path,
                     recorder->max_file_mib);
        } else if (trace_path_free_bytes(recording->paths.folder) / 1024 <
                   recorder->run.buffer_kib) {
            log_warning("the disk of %s is full, which ends the recording", recorder->path);
            recording->has_filled_disk = true;
        } else {
            log_info("session '%s' was stopped, which ends the recording", recorder->options.name);
        }
        return false;
    }
    return true;
}

static void wait_for_end(struct recording *recording)
{
    uint64_t start_ns = uv_hrtime();
    uint64_t duration_ns = (uint64_t)recording->options->duration_ns;
    for (unsigned naps = 1; !interrupt_has_come(&recording->interrupt) &&
                            (duration_ns == 0 || uv_hrtime() - start_ns < duration_ns);
         naps++) {
        if (naps % NAPS_PER_POLL == 0 && !all_run(recording)) {
            return;
        }
        uv_sleep(NAP_MS);
    }
    (void)all_run(recording);
}

/* A session that stopped without us took its last statistics along, but its file has them too. */
static struct session_stats read_header(const struct recorder *recorder)
{
    struct session_stats stats = {0};
    struct error ignored;
    struct source *source = etl_source_open(&recorder->path, 1, &ignored);
    if (source != NULL) {
        source->read_stats(source, 0, &stats);
        source->close(source);
    }
    return stats;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Returns whether the file has all that was asked for. */
static bool report(const struct recorder *recorder, bool has_filled_disk)
{
    struct session_stats header = read_header(recorder);
    uint64_t events = larger(header.events_lost, recorder->totals.events_lost);
    uint64_t buffers = larger(header.log_buffers_lost, recorder->totals.log_buffers_lost);
    if (events > 0 || buffers > 0) {
        log_warning("wrote %s, but %" PRIu64 " events and %" PRIu64 " whole buffers were lost",
                    recorder->path, events, buffers);
    } else if (has_filled_disk) {
        log_warning("wrote %s, but its last events may be missing", recorder->path);
    } else {
        log_info("wrote %s; no events were lost", recorder->path);
    }
    if (!recorder_has_all(recorder)) {
        log_warning("%s lacks the events that could not be turned on", recorder->path);
    }
    return events == 0 && buffers == 0 && !has_filled_disk && recorder_has_all(recorder);
}

static bool finish(struct recording *recording, bool *is_complete, struct error *err)
{
    bool ok = true;
    *is_complete = true;
    for (size_t i = 0; i < recording->count; i++) {
        struct recorder *recorder = &recording->recorders[i];
        if (recorder_stop(recorder)) {
            *is_complete &= report(recorder, recording->has_filled_disk);
        } else {
            ok = error_set(err, ERROR_KIND_IO,
                           "%.500s is unfinished; try 'etwmeter sessions stop %s'", recorder->path,
                           recorder->options.name);
        }
    }
    return ok;
}

/* A start that failed halfway must not leave a file in the way of the next attempt. */
static void discard(struct recorder *recorder)
{
    if (recorder->is_running && recorder_stop(recorder)) {
        struct error ignored;
        (void)file_remove(recorder->run.file, &ignored);
    }
}

bool recording_run(const struct recording_options *options, const struct catalog *catalog,
                   bool *is_complete, struct error *err)
{
    struct recording recording = {.options = options};
    void *lock = NULL;
    if (!ownership_lock(SESSION_ROLE_RECORD, &lock, err)) {
        return false;
    }
    ownership_stop_orphans(SESSION_ROLE_RECORD, NULL, 0);
    bool ok = trace_paths_choose(&recording.paths, options->path,
                                 options->mode == RECORDING_ROLLING, err) &&
              interrupt_open(&recording.interrupt, err) && start(&recording, catalog, err);
    if (ok) {
        wait_for_end(&recording);
        ok = finish(&recording, is_complete, err);
    } else {
        discard(&recording.recorders[0]);
    }
    for (size_t i = 0; i < recording.count; i++) {
        recorder_deinit(&recording.recorders[i]);
    }
    interrupt_close(&recording.interrupt);
    etw_unlock(lock);
    return ok;
}
