#include "flight/flight.h"

#include <inttypes.h>
#include <uv.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/quantity.h"
#include "base/thread.h"
#include "base/wakeup.h"
#include "flight/flight_rings.h"
#include "record/trace_path.h"

#define TICK_NS NS_PER_SECOND

enum { CAUSE_SIZE = 128, CLOCK_SLIP_SECONDS = 600 };

enum outcome {
    OUTCOME_SAVED,
    OUTCOME_PARTIAL,
    OUTCOME_RATE_LIMIT,
    OUTCOME_BUSY,
    OUTCOME_DOWN,
    OUTCOME_NO_ROOM,
    OUTCOME_FAILED,
    OUTCOME_COUNT,
};

struct job {
    int64_t second; /* Names the capture; 0 if there is no job. */
    bool is_command;
    char cause[CAUSE_SIZE];
};

struct flight {
    /* The engine's thread alone. */
    int64_t interval_ns;
    uv_thread_t thread;
    char granted[FLIGHT_PATH_SIZE];
    bool is_on;
    bool has_thread;

    /* Under the mutex, which is never held across a call that can block. */
    uv_mutex_t mutex;
    struct wakeup wakeup;
    struct flight_plan *next_plan;
    bool has_next_plan;
    bool should_stop;
    enum flight_health health;
    struct flight_folder folder; /* Only the recorder's thread changes it. */
    struct flight_stock stock;
    uint64_t deleted;
    struct job job;
    int64_t last_second;
    int64_t last_ns; /* When a capture was last granted; INT64_MIN if never. */
    uint64_t outcomes[OUTCOME_COUNT];
    bool has_answer;
    bool is_answer_done;
    char answer[FLIGHT_PATH_SIZE + sizeof(struct error)];

    /* The recorder's thread alone. */
    bool has_folder;
    bool has_warned;
    struct flight_plan *plan;
    struct flight_rings rings;
};

/* The recorder's thread. */

static bool trim(struct flight *flight, uint64_t count, uint64_t bytes, struct flight_stock *stock,
                 struct error *err)
{
    bool ok = flight_folder_trim(&flight->folder, count, bytes, stock, err);
    uv_mutex_lock(&flight->mutex);
    flight->stock = *stock;
    flight->deleted += stock->deleted;
    uv_mutex_unlock(&flight->mutex);
    return ok;
}

/* The newest capture in the folder counts as the last one, so a restart resets no limit. */
static void recall(struct flight *flight, int64_t newest_second)
{
    int64_t age_ns = timestamp_now() - newest_second * NS_PER_SECOND;
    int64_t then_ns = (int64_t)uv_hrtime() - (age_ns > 0 ? age_ns : 0);
    uv_mutex_lock(&flight->mutex);
    if (newest_second > flight->last_second) {
        flight->last_second = newest_second;
        flight->last_ns = then_ns > flight->last_ns ? then_ns : flight->last_ns;
    }
    uv_mutex_unlock(&flight->mutex);
}

static void open_folder(struct flight *flight)
{
    const struct flight_plan *plan = flight->plan;
    char host[UV_MAXHOSTNAMESIZE] = "";
    (void)uv_os_gethostname(host, &(size_t){sizeof host});
    struct flight_folder folder;
    struct flight_stock stock;
    struct error err;
    bool ok = flight_folder_open(&folder, plan->folder, host, &err);
    if (ok) {
        uv_mutex_lock(&flight->mutex);
        flight->folder = folder;
        uv_mutex_unlock(&flight->mutex);
        ok = trim(flight, plan->keep, plan->max_disk_bytes, &stock, &err);
    }
    if (ok) {
        recall(flight, stock.newest_second);
    } else if (!flight->has_warned) {
        log_warning("the flight recorder cannot %s; will keep trying", err.message);
    }
    flight->has_folder = ok;
    flight->has_warned = !ok;
}

/* Room for the largest capture comes first, so the limits hold at every moment. */
static enum outcome make_room(struct flight *flight, struct error *err)
{
    const struct flight_plan *plan = flight->plan;
    uint64_t bytes = flight_plan_capture_bytes(plan, etw_cpu_count());
    uint64_t mib = (bytes + MIB - 1) / MIB;
    struct flight_stock stock;
    if (bytes > plan->max_disk_bytes) {
        error_set(err, ERROR_KIND_IO,
                  "on this host one capture can take %" PRIu64 "MiB, more than max_disk", mib);
        return OUTCOME_NO_ROOM;
    }
    if (!trim(flight, plan->keep - 1, plan->max_disk_bytes - bytes, &stock, err)) {
        return OUTCOME_FAILED;
    }
    if (stock.count >= plan->keep || stock.bytes > plan->max_disk_bytes - bytes) {
        error_set(err, ERROR_KIND_IO, "older captures cannot be deleted to make room");
        return OUTCOME_NO_ROOM;
    }
    if (trace_path_free_bytes(flight->folder.path) / 2 < bytes) {
        error_set(err, ERROR_KIND_IO, "the disk has less than %" PRIu64 "MiB free", 2 * mib);
        return OUTCOME_NO_ROOM;
    }
    return OUTCOME_SAVED;
}

static enum outcome save(struct flight *flight, int64_t second, struct error *err)
{
    open_folder(flight); /* Someone may have removed it. */
    enum outcome outcome = make_room(flight, err);
    if (outcome != OUTCOME_SAVED) {
        return outcome;
    }
    bool is_whole = false;
    struct flight_stock stock;
    struct error ignored;
    if (!flight_rings_save(&flight->rings, &flight->folder, second, &is_whole, err)) {
        (void)flight_folder_remove(&flight->folder, second, &ignored);
        return OUTCOME_FAILED;
    }
    (void)trim(flight, flight->plan->keep, flight->plan->max_disk_bytes, &stock, &ignored);
    return is_whole ? OUTCOME_SAVED : OUTCOME_PARTIAL;
}

static void do_job(struct flight *flight, const struct job *job)
{
    char path[FLIGHT_PATH_SIZE];
    char answer[sizeof flight->answer];
    struct error err = {0};
    enum outcome outcome = save(flight, job->second, &err);
    flight_folder_name(&flight->folder, job->second, FLIGHT_PART_MAIN, path);
    if (outcome == OUTCOME_SAVED) {
        (void)snprintf(answer, sizeof answer, "%s\n", path);
        log_info("saved %s for %s", path, job->cause);
    } else {
        (void)snprintf(answer, sizeof answer, "%s %s: %s", path,
                       outcome == OUTCOME_PARTIAL ? "was saved only in part" : "was not saved",
                       err.message);
        log_warning("capture for %s: %s", job->cause, answer);
    }
    uv_mutex_lock(&flight->mutex);
    flight->outcomes[outcome]++;
    flight->job.second = 0;
    if (job->is_command) {
        memcpy(flight->answer, answer, sizeof answer);
        flight->is_answer_done = outcome == OUTCOME_SAVED;
        flight->has_answer = true;
    }
    uv_mutex_unlock(&flight->mutex);
}

static void adopt(struct flight *flight, struct flight_plan *plan)
{
    flight_plan_release(flight->plan);
    flight->plan = plan;
    flight->has_folder = flight->has_warned = false;
    flight_rings_follow(&flight->rings, plan);
}

static void supervise(struct flight *flight)
{
    if (flight->plan != NULL && !flight->has_folder) {
        open_folder(flight);
    }
    enum flight_health health = flight_rings_supervise(&flight->rings);
    uv_mutex_lock(&flight->mutex);
    flight->health = flight->has_folder ? health : FLIGHT_DOWN;
    uv_mutex_unlock(&flight->mutex);
}

/* A job was granted under the present plan, so it comes before the next. */
static void run(void *context)
{
    struct flight *flight = context;
    for (;;) {
        uv_mutex_lock(&flight->mutex);
        struct job job = flight->job;
        bool should_stop = flight->should_stop;
        bool should_adopt = flight->has_next_plan && job.second == 0 && !should_stop;
        struct flight_plan *plan = flight->next_plan;
        if (should_adopt) {
            flight->next_plan = NULL;
            flight->has_next_plan = false;
            flight->health = FLIGHT_DOWN;
        }
        uv_mutex_unlock(&flight->mutex);
        if (job.second != 0) {
            do_job(flight, &job);
            continue;
        }
        if (should_stop) {
            break;
        }
        if (should_adopt) {
            adopt(flight, plan);
        }
        supervise(flight);
        wakeup_wait(&flight->wakeup, TICK_NS);
    }
    adopt(flight, NULL);
}

/* The engine's thread. */

struct flight *flight_create(struct error *err)
{
    struct flight *flight = mem_zalloc(sizeof *flight);
    if (flight == NULL || uv_mutex_init(&flight->mutex) != 0) {
        mem_free(flight);
        error_no_memory(err);
        return NULL;
    }
    flight->last_ns = INT64_MIN;
    if (!wakeup_init(&flight->wakeup, err)) {
        flight_destroy(flight);
        return NULL;
    }
    return flight;
}

void flight_destroy(struct flight *flight)
{
    if (flight == NULL) {
        return;
    }
    if (flight->has_thread) {
        uv_mutex_lock(&flight->mutex);
        flight->should_stop = true;
        uv_mutex_unlock(&flight->mutex);
        wakeup_raise(&flight->wakeup);
        (void)uv_thread_join(&flight->thread);
    }
    flight_plan_release(flight->next_plan);
    wakeup_deinit(&flight->wakeup);
    uv_mutex_destroy(&flight->mutex);
    mem_free(flight);
}

void flight_configure(struct flight *flight, struct flight_plan *plan)
{
    flight->is_on = plan != NULL;
    flight->interval_ns = plan != NULL ? plan->interval_ns : 0;
    uv_mutex_lock(&flight->mutex);
    struct flight_plan *passed_over = flight->next_plan;
    flight->next_plan = flight_plan_hold(plan);
    flight->has_next_plan = true;
    uv_mutex_unlock(&flight->mutex);
    flight_plan_release(passed_over);
    wakeup_raise(&flight->wakeup);
    if (plan != NULL && !flight->has_thread) {
        struct error err;
        flight->has_thread =
            thread_start(&flight->thread, run, flight, "the flight recorder", &err);
        if (!flight->has_thread) {
            log_error("cannot %s", err.message);
        }
    }
}

/* Names must differ, and sort by age also when the clock slips back a little. */
static int64_t choose_second(const struct flight *flight)
{
    int64_t second = timestamp_now() / NS_PER_SECOND;
    int64_t slip = flight->last_second - second;
    return slip >= 0 && slip < CLOCK_SLIP_SECONDS ? flight->last_second + 1 : second;
}

/* Returns OUTCOME_SAVED if the job is taken on, and otherwise counts the refusal. */
static enum outcome ask(struct flight *flight, const char *pack, const char *rule)
{
    int64_t now_ns = (int64_t)uv_hrtime();
    bool is_command = rule == NULL;
    enum outcome outcome = OUTCOME_SAVED;
    uv_mutex_lock(&flight->mutex);
    if (!is_command && timestamp_subtract(now_ns, flight->last_ns) < flight->interval_ns) {
        outcome = OUTCOME_RATE_LIMIT;
    } else if (flight->job.second != 0) {
        outcome = OUTCOME_BUSY;
    } else if (flight->health == FLIGHT_DOWN) {
        outcome = OUTCOME_DOWN;
    }
    if (outcome == OUTCOME_SAVED) {
        flight->last_ns = now_ns;
        flight->last_second = choose_second(flight);
        flight->job = (struct job){flight->last_second, is_command, "a command"};
        if (!is_command) {
            (void)snprintf(flight->job.cause, CAUSE_SIZE, "%s of pack %s", rule, pack);
        }
        flight_folder_name(&flight->folder, flight->last_second, FLIGHT_PART_MAIN, flight->granted);
        wakeup_raise(&flight->wakeup);
    } else {
        flight->outcomes[outcome]++;
    }
    uv_mutex_unlock(&flight->mutex);
    return outcome;
}

const char *flight_trigger(void *context, const char *pack, const char *rule)
{
    struct flight *flight = context;
    return flight->is_on && ask(flight, pack, rule) == OUTCOME_SAVED ? flight->granted : NULL;
}

void flight_command(struct flight *flight, struct control *control)
{
    if (!flight->is_on) {
        control_answer(control, false,
                       "the flight recorder is off; give the configuration a 'recorder' section");
        return;
    }
    enum outcome outcome = ask(flight, NULL, NULL);
    if (outcome != OUTCOME_SAVED) {
        control_answer(control, false,
                       outcome == OUTCOME_BUSY
                           ? "another capture is being saved; try again"
                           : "the flight recorder is down; the agent's log says why");
    }
}

void flight_attend(struct flight *flight, struct control *control)
{
    uv_mutex_lock(&flight->mutex);
    bool has_answer = flight->has_answer;
    flight->has_answer = false;
    uv_mutex_unlock(&flight->mutex);
    if (has_answer) { /* Only the next command can change it. */
        control_answer(control, flight->is_answer_done, flight->answer);
    }
}

void flight_report(struct flight *flight, struct self_report *report)
{
    static const char *const names[OUTCOME_COUNT] = {"saved", "partial", "rate_limit", "busy",
                                                     "down",  "no_room", "failed"};
    static const struct self_metric requests =
        SELF_METRIC(METRIC_COUNTER, "recorder.captures", "{capture}",
                    "Captures that a rule or a command asked for.", "outcome");
    static const struct self_metric singles[] = {
        SELF_METRIC(METRIC_GAUGE, "recorder.up", "",
                    "1 if the flight recorder has its folder and all its events.", NULL),
        SELF_METRIC(METRIC_GAUGE, "recorder.kept", "{capture}", "Captures in the folder.", NULL),
        SELF_METRIC(METRIC_GAUGE, "recorder.disk_usage", "By", "The size of those captures.", NULL),
        SELF_METRIC(METRIC_COUNTER, "recorder.deleted", "{capture}",
                    "Captures that were deleted to keep within the limits.", NULL),
    };
    _Static_assert(OUTCOME_COUNT + COUNT_OF(singles) == FLIGHT_SERIES, "explain counts them");
    if (flight == NULL || !flight->is_on) {
        return;
    }
    uv_mutex_lock(&flight->mutex);
    const uint64_t figures[] = {flight->health == FLIGHT_UP, flight->stock.count,
                                flight->stock.bytes, flight->deleted};
    self_report_begin(report, &requests, OUTCOME_COUNT);
    for (size_t i = 0; i < OUTCOME_COUNT; i++) {
        self_report_count(report, &names[i], flight->outcomes[i]);
    }
    uv_mutex_unlock(&flight->mutex);
    for (size_t i = 0; i < COUNT_OF(singles); i++) {
        self_report_single(report, &singles[i], figures[i]);
    }
}
