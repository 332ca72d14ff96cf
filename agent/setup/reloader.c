#include "setup/reloader.h"

#include <uv.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/thread.h"
#include "base/wakeup.h"
#include "setup/watch.h"

#define POLL_NS NS_PER_SECOND
#define CHANGE_POLL_NS (500 * NS_PER_MS)
#define LONGEST_POLL_NS (30 * NS_PER_SECOND)

/* A change must stand for this many polls. With many files, the pause is a multiple of the time
 * that a poll takes. */
enum { QUIET_POLLS = 2, MANY_FILES = 100, PAUSE_FACTOR = 200 };

struct edition {
    struct config config;
    struct setup setup;
};

struct reloader {
    struct reloader_options options;
    uv_thread_t thread;
    bool has_thread;
    atomic_bool should_stop;
    struct wakeup wakeup;
    _Atomic uint64_t requests;
    struct watch watch; /* The loading thread's. */

    /* The engine's thread has these while there is an offer, and the loading thread otherwise. */
    atomic_bool has_offer;
    struct edition *offered; /* NULL after `failure`. */
    struct error failure;
    uint64_t offer_request; /* The last one that came before the loading began. */

    /* Only the engine's thread changes these, and only while there is an offer. */
    struct edition *current;
    uint64_t answered_request;
    uint64_t applied;
    uint64_t refused;
    int64_t success_unix_ns;
    int64_t outcome_unix_ns;
    bool is_successful;
    char outcome[sizeof(struct error) + 64];
};

static void destroy_edition(struct edition *edition)
{
    if (edition != NULL) {
        setup_deinit(&edition->setup);
        config_deinit(&edition->config);
        mem_free(edition);
    }
}

static bool fill_edition(const struct reloader *reloader, struct edition *edition,
                         struct error *err)
{
    const struct reloader_options *options = &reloader->options;
    const struct edition *current = reloader->current;
    config_init(&edition->config);
    return options->read(options->context, &edition->config, err) &&
           (current == NULL ? setup_init : setup_init_beside)(&edition->setup, &edition->config,
                                                              options->purpose, err);
}

static struct edition *load(struct reloader *reloader, struct error *err)
{
    struct edition *edition = mem_zalloc(sizeof *edition);
    struct watch watch = {0};
    watch_begin(&watch);
    bool ok = edition != NULL ? fill_edition(reloader, edition, err) : error_no_memory(err);
    bool is_watched = watch_end(&watch);
    ok = ok && (is_watched || error_no_memory(err));
    /* A load that memory cut short may have seen few of the files, or none. */
    bool is_cut = !ok && (!is_watched || err->kind == ERROR_KIND_MEMORY);
    if (is_cut && watch.paths.count < reloader->watch.paths.count) {
        watch_deinit(&watch);
        watch_settle(&reloader->watch);
    } else {
        watch_deinit(&reloader->watch);
        reloader->watch = watch;
    }
    if (ok) {
        return edition;
    }
    destroy_edition(edition);
    return NULL;
}

/* What was read while it changed is not offered, and the polls that follow find the change. */
static void make_offer(struct reloader *reloader)
{
    uint64_t request = reloader->requests;
    struct edition *edition = load(reloader, &reloader->failure);
    if (request == reloader->offer_request && watch_poll(&reloader->watch) != 0) {
        destroy_edition(edition);
        return;
    }
    reloader->offered = edition;
    reloader->offer_request = request;
    reloader->has_offer = true;
}

static void run(void *context)
{
    struct reloader *reloader = context;
    uint64_t last_changes = 0;
    unsigned quiet_polls = 0;
    int64_t pause_ns = POLL_NS;
    for (; !reloader->should_stop; wakeup_wait(&reloader->wakeup, pause_ns)) {
        if (reloader->has_offer) {
            continue;
        }
        uint64_t began_ns = uv_hrtime();
        uint64_t changes = watch_poll(&reloader->watch);
        int64_t fair_ns = (int64_t)(uv_hrtime() - began_ns) * PAUSE_FACTOR;
        bool has_many = reloader->watch.paths.count > MANY_FILES;
        pause_ns = has_many && fair_ns > POLL_NS ? fair_ns : POLL_NS;
        pause_ns = changes == 0 ? pause_ns : CHANGE_POLL_NS;
        pause_ns = pause_ns < LONGEST_POLL_NS ? pause_ns : LONGEST_POLL_NS;
        quiet_polls = changes != 0 && changes == last_changes ? quiet_polls + 1 : 0;
        last_changes = changes;
        if (quiet_polls >= QUIET_POLLS || reloader->requests != reloader->offer_request) {
            last_changes = 0;
            make_offer(reloader);
        }
    }
}

struct reloader *reloader_open(const struct reloader_options *options, struct error *err)
{
    struct reloader *reloader = mem_zalloc(sizeof *reloader);
    if (reloader == NULL) {
        error_no_memory(err);
        return NULL;
    }
    reloader->options = *options;
    reloader->is_successful = true;
    reloader->success_unix_ns = timestamp_now();
    reloader->current = load(reloader, err);
    reloader->has_thread =
        reloader->current != NULL && wakeup_init(&reloader->wakeup, err) &&
        thread_start(&reloader->thread, run, reloader, "watching the configuration", err);
    if (!reloader->has_thread) {
        reloader_close(reloader);
        return NULL;
    }
    return reloader;
}

void reloader_close(struct reloader *reloader)
{
    if (reloader == NULL) {
        return;
    }
    if (reloader->has_thread) {
        reloader->should_stop = true;
        wakeup_raise(&reloader->wakeup);
        (void)uv_thread_join(&reloader->thread);
    }
    destroy_edition(reloader->offered);
    destroy_edition(reloader->current);
    watch_deinit(&reloader->watch);
    wakeup_deinit(&reloader->wakeup);
    mem_free(reloader);
}

struct setup *reloader_setup(struct reloader *reloader)
{
    return &reloader->current->setup;
}

struct setup *reloader_take(struct reloader *reloader)
{
    if (!reloader->has_offer) {
        return NULL;
    }
    if (reloader->offered == NULL) {
        reloader_refuse(reloader, &reloader->failure);
        return NULL;
    }
    return &reloader->offered->setup;
}

static void conclude(struct reloader *reloader, bool is_successful, struct edition *loser)
{
    destroy_edition(loser);
    reloader->offered = NULL;
    reloader->is_successful = is_successful;
    reloader->outcome_unix_ns = timestamp_now();
    reloader->answered_request = reloader->offer_request;
    reloader->has_offer = false;
}

void reloader_accept(struct reloader *reloader, const struct engine_heritage *heritage)
{
    struct edition *old = reloader->current;
    reloader->current = reloader->offered;
    reloader->applied++;
    reloader->success_unix_ns = timestamp_now();
    (void)snprintf(reloader->outcome, sizeof reloader->outcome,
                   "reloaded; metrics: %u kept, %u new or changed, %u removed",
                   (unsigned)heritage->kept, (unsigned)heritage->started,
                   (unsigned)heritage->removed);
    conclude(reloader, true, old);
    log_info("%s", reloader->outcome);
}

void reloader_refuse(struct reloader *reloader, const struct error *why)
{
    reloader->refused++;
    (void)snprintf(reloader->outcome, sizeof reloader->outcome,
                   "reload refused, and nothing has changed: %s", why->message);
    conclude(reloader, false, reloader->offered);
    log_error("%s", reloader->outcome);
}

void reloader_request(struct reloader *reloader)
{
    reloader->requests++;
    wakeup_raise(&reloader->wakeup);
}

struct reloader_status reloader_read_status(const struct reloader *reloader)
{
    return (struct reloader_status){reloader->answered_request == reloader->requests,
                                    reloader->is_successful, reloader->outcome_unix_ns,
                                    reloader->outcome};
}

void reloader_report(const struct reloader *reloader, struct self_report *report)
{
    static const struct reloader unused = {.is_successful = true};
    static const struct self_metric successful =
        SELF_METRIC(METRIC_GAUGE, "config.last_reload.successful", "",
                    "0 while the last reload stands refused, and otherwise 1.", NULL);
    static const struct self_metric timestamp =
        SELF_METRIC(METRIC_GAUGE, "config.last_reload.success_timestamp", "s",
                    "When the configuration in use was loaded, in Unix time.", NULL);
    static const struct self_metric reloads = SELF_METRIC(
        METRIC_COUNTER, "config.reloads", "{reload}", "Reloads by their result.", "result");
    reloader = reloader != NULL ? reloader : &unused;
    self_report_single(report, &successful, reloader->is_successful);
    self_report_single(report, &timestamp, (uint64_t)(reloader->success_unix_ns / NS_PER_SECOND));
    self_report_begin(report, &reloads, 2);
    self_report_count(report, (const char *[]){"applied"}, reloader->applied);
    self_report_count(report, (const char *[]){"refused"}, reloader->refused);
}
