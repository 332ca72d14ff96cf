#include "flight/flight_rings.h"

#include <uv.h>

#include "base/file.h"
#include "base/log.h"
#include "etw/ownership.h"
#include "etw/refusal.h"

#define RUNDOWN_NAME FLIGHT_SESSION_NAME "-rundown"

static void stop_by_name(const char *name)
{
    struct etw_session last;
    (void)ownership_stop(SESSION_ROLE_RUN, name, &last);
}

static void drop(struct flight_ring *ring, size_t index)
{
    recorder_deinit(&ring->recorder);
    if (ring->plan != NULL) {
        stop_by_name(ring->plan->rings[index].name); /* In case a stop has failed. */
    }
    flight_plan_release(ring->plan);
    *ring = (struct flight_ring){0};
}

void flight_rings_follow(struct flight_rings *rings, struct flight_plan *plan)
{
    for (size_t i = 0; i < FLIGHT_RING_COUNT; i++) {
        struct flight_ring *ring = &rings->rings[i];
        bool is_wanted = plan != NULL && plan->rings[i].subscription != NULL;
        if (!is_wanted || ring->plan == NULL || !flight_plan_same_ring(ring->plan, plan, i)) {
            drop(ring, i);
            ring->plan = is_wanted ? flight_plan_hold(plan) : NULL;
        }
    }
    if (rings->owes_rundown_stop) {
        stop_by_name(RUNDOWN_NAME);
    }
}

static void start(struct flight_ring *ring, size_t index, int64_t now_ns)
{
    struct error err;
    recorder_deinit(&ring->recorder);
    ring->recorder = (struct recorder){
        .options = ring->plan->rings[index], .path = "", .file_mode = ETW_MODE_BUFFERING};
    bool ok = recorder_start(&ring->recorder, NULL, &err);
    if (ok) {
        log_info("session '%s' is up", ring->recorder.options.name);
        ring->started_ns = now_ns;
    } else {
        backoff_fail(&ring->retry, now_ns);
    }
    if (!ok && !ring->has_warned) {
        log_warning("%s; will keep trying", err.message);
    }
    ring->has_warned = !ok;
}

static bool still_runs(struct flight_ring *ring)
{
    if (!ring->recorder.is_running || recorder_poll(&ring->recorder)) {
        return ring->recorder.is_running;
    }
    int64_t now_ns = (int64_t)uv_hrtime();
    log_warning("session '%s' is down: someone stopped it; will start it again",
                ring->recorder.options.name);
    if (now_ns - ring->started_ns > BACKOFF_LONGEST_NS) {
        ring->retry = (struct backoff){0};
    }
    backoff_fail(&ring->retry, now_ns);
    return false;
}

enum flight_health flight_rings_supervise(struct flight_rings *rings)
{
    bool has_any = false;
    bool has_all = true;
    for (size_t i = 0; i < FLIGHT_RING_COUNT; i++) {
        struct flight_ring *ring = &rings->rings[i];
        if (ring->plan == NULL) {
            continue;
        }
        int64_t now_ns = (int64_t)uv_hrtime();
        if (!still_runs(ring) && backoff_is_due(&ring->retry, now_ns)) {
            start(ring, i, now_ns);
        }
        has_any |= ring->recorder.is_running;
        has_all &= ring->recorder.is_running && recorder_has_all(&ring->recorder);
    }
    if (rings->owes_rundown_stop) {
        struct etw_session found;
        stop_by_name(RUNDOWN_NAME);
        rings->owes_rundown_stop = etw_control(RUNDOWN_NAME, ETW_QUERY, &found) == ETW_OK;
    }
    if (!has_any) {
        return FLIGHT_DOWN;
    }
    return has_all ? FLIGHT_UP : FLIGHT_LACKING;
}

/* What a provider logged of its state when it was enabled has long been overwritten. */
static bool save_ring(struct recorder *recorder, const char *path, struct error *err)
{
    for (size_t i = 0; i < recorder->options.subscription->provider_count; i++) {
        provider_capture_state(&recorder->providers[i], recorder->handle);
    }
    uint32_t code = etw_save(recorder->options.name, path);
    if (code == ETW_OK && file_exists(path)) {
        return true;
    }
    struct error ignored;
    (void)file_remove(path, &ignored);
    if (code == ETW_OK) {
        error_set(err, ERROR_KIND_IO, "Windows wrote no file");
    } else {
        refusal_explain(err, code == ETW_ACCESS_DENIED ? REFUSED_CONTROL : REFUSED_START_FILE,
                        code);
    }
    return error_wrap(err, "save session '%s'", recorder->options.name);
}

/* The same holds for the kernel's lists. A system logger writes them when it starts and stops. */
static bool save_rundown(struct flight_rings *rings, const char *path, struct error *err)
{
    static const struct session_subscription wanted = {.kernel_flags = FLIGHT_FLAGS_THAT_NAME};
    struct recorder recorder = {
        .options = {.name = RUNDOWN_NAME,
                    .is_system_logger = true,
                    .role = SESSION_ROLE_RUN,
                    .buffer_bytes = FLIGHT_BUFFER_BYTES,
                    .subscription = &wanted},
        .path = path,
        .file_mode = ETW_MODE_SEQUENTIAL,
        .max_file_mib = FLIGHT_RUNDOWN_MIB,
    };
    bool ok = recorder_start(&recorder, NULL, err) &&
              (recorder_stop(&recorder) ||
               error_set(err, ERROR_KIND_IO, "session '" RUNDOWN_NAME "' does not stop"));
    recorder_deinit(&recorder);
    rings->owes_rundown_stop = recorder.is_running;
    return ok || error_wrap(err, "list processes and modules");
}

bool flight_rings_save(struct flight_rings *rings, const struct flight_folder *folder,
                       int64_t second, bool *is_whole, struct error *err)
{
    struct flight_ring *user = &rings->rings[FLIGHT_USER];
    struct flight_ring *kernel = &rings->rings[FLIGHT_KERNEL];
    char path[FLIGHT_PATH_SIZE];
    bool has_user = still_runs(user);
    bool has_kernel = still_runs(kernel);
    *is_whole = has_user == (user->plan != NULL) && has_kernel == (kernel->plan != NULL);
    if (!*is_whole) {
        error_set(err, ERROR_KIND_IO, "a session of the flight recorder is down");
    }
    /* The kernel's ring is the first to be overwritten. */
    enum flight_part part = has_user ? FLIGHT_PART_KERNEL : FLIGHT_PART_MAIN;
    if (has_kernel) {
        has_kernel =
            save_ring(&kernel->recorder, flight_folder_name(folder, second, part, path), err);
        *is_whole &= has_kernel;
    }
    flight_folder_name(folder, second, FLIGHT_PART_MAIN, path);
    if (has_user ? !save_ring(&user->recorder, path, err) : !has_kernel) {
        return false;
    }
    if (has_kernel) {
        flight_folder_name(folder, second, FLIGHT_PART_RUNDOWN, path);
        *is_whole &= save_rundown(rings, path, err);
    }
    return true;
}
