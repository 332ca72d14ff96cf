#include "etw/recorder.h"

#include <uv.h>

#include "base/mem.h"
#include "etw/ownership.h"

static size_t provider_count(const struct recorder *recorder)
{
    return recorder->options.subscription->provider_count;
}

static void maintain(struct recorder *recorder)
{
    int64_t now_ns = (int64_t)uv_hrtime();
    if (recorder->options.is_system_logger) {
        kernel_maintain(&recorder->kernel, recorder->handle, now_ns);
    }
    for (size_t i = 0; i < provider_count(recorder); i++) {
        provider_maintain(&recorder->providers[i], recorder->handle, now_ns);
    }
}

/* There is no flush timer: each flush would take a whole buffer of the file for each CPU. */
static void describe(struct recorder *recorder)
{
    const struct session_options *options = &recorder->options;
    struct session_sizes sizes = session_options_sizes(options, etw_cpu_count());
    recorder->run = (struct etw_session){
        .clock = ETW_CLOCK_COUNTER,
        .mode = recorder->file_mode | ETW_MODE_INDEPENDENT,
        .buffer_kib = sizes.buffer_kib,
        .min_buffers = sizes.min_buffers,
        .max_buffers = sizes.max_buffers,
        .max_file_size = recorder->max_file_mib,
    };
    memcpy(recorder->run.file, recorder->path, strlen(recorder->path) + 1);
    if (options->is_system_logger) {
        recorder->kernel =
            (struct kernel_state){.name = options->name, .wanted = options->subscription};
        kernel_reset(&recorder->kernel);
        recorder->run.kernel_flags = recorder->kernel.flags;
        recorder->run.mode |= ETW_MODE_SYSTEM_LOGGER;
    }
}

bool recorder_start(struct recorder *recorder, const struct catalog *catalog, struct error *err)
{
    if (strlen(recorder->path) >= sizeof recorder->run.file) {
        return error_set(err, ERROR_KIND_USAGE, "a trace's path has at most 1024 characters");
    }
    recorder->providers = mem_calloc(provider_count(recorder), sizeof *recorder->providers);
    if (recorder->providers == NULL) {
        return error_no_memory(err);
    }
    for (size_t i = 0; i < provider_count(recorder); i++) {
        struct provider_state *provider = &recorder->providers[i];
        provider->wanted = &recorder->options.subscription->providers[i];
        provider->needs_manifest =
            catalog != NULL && !catalog_describes_provider(catalog, &provider->wanted->guid);
        provider_reset(provider);
    }
    describe(recorder);
    uint32_t code = ownership_start(recorder->options.role, recorder->options.name, &recorder->run,
                                    &recorder->handle, err);
    if (code != ETW_OK && recorder->file_mode == ETW_MODE_BUFFERING) {
        return error_wrap(err, "cannot start session '%s'", recorder->options.name);
    }
    if (code != ETW_OK) {
        error_append(err, "%s",
                     code == ETW_ACCESS_DENIED ? ". Or else it may not write to that folder" : "");
        return error_wrap(err, "cannot record to %.300s", recorder->path);
    }
    recorder->is_running = true;
    maintain(recorder);
    return true;
}

/* Returns whether the handle is known to be still our session's. */
static bool read_run(struct recorder *recorder)
{
    struct etw_session reading;
    uint32_t code = etw_control(recorder->options.name, ETW_QUERY, &reading);
    if (code == ETW_NO_SUCH_SESSION ||
        (code == ETW_OK && !totals_same_run(&recorder->run, &reading))) {
        recorder->is_running = false;
    } else if (code == ETW_OK) {
        totals_add(&recorder->totals, &reading);
    }
    return recorder->is_running && code == ETW_OK;
}

/* Should a query clear the counters, the second one finds them at 0, and the sums stay right. */
static bool confirm_run(struct recorder *recorder)
{
    bool is_ours = recorder->is_running && read_run(recorder);
    return is_ours && read_run(recorder);
}

bool recorder_poll(struct recorder *recorder)
{
    if (confirm_run(recorder)) {
        maintain(recorder);
    }
    return recorder->is_running;
}

bool recorder_has_all(const struct recorder *recorder)
{
    bool has_all = recorder->kernel.failure == ETW_OK;
    for (size_t i = 0; i < provider_count(recorder); i++) {
        has_all = has_all && recorder->providers[i].works;
    }
    return has_all;
}

bool recorder_stop(struct recorder *recorder)
{
    if (confirm_run(recorder)) {
        for (size_t i = 0; i < provider_count(recorder); i++) {
            provider_disable(&recorder->providers[i], recorder->handle);
        }
    }
    struct etw_session last;
    if (recorder->is_running &&
        ownership_stop(recorder->options.role, recorder->options.name, &last)) {
        totals_add_last(&recorder->totals, &recorder->run, &last);
        recorder->is_running = false;
    }
    (void)confirm_run(recorder);
    return !recorder->is_running;
}

void recorder_deinit(struct recorder *recorder)
{
    (void)recorder_stop(recorder);
    mem_free(recorder->providers);
}
