#include "etw/session.h"

#include "base/log.h"
#include "base/mem.h"
#include "etw/ownership.h"
#include "etw/refusal.h"

#define POLL_NS NS_PER_SECOND
#define CALM_POLL_NS (10 * NS_PER_SECOND)
#define CALM_AFTER_NS (3 * NS_PER_SECOND)
#define BRIEF_RUN_NS NS_PER_SECOND /* Long enough for its consumer to be listening. */
#define DRAIN_NS (10 * NS_PER_SECOND)
#define RUNDOWN_INTERVAL_NS NS_PER_MINUTE

enum { ENOUGH_HARMLESS_QUERIES = 3 };

static int64_t now_of(const struct session *session)
{
    return live_clock_now(session->inbox.clock);
}

static size_t provider_count(const struct session *session)
{
    return session->options.subscription->provider_count;
}

static bool runs_kernel(const struct session *session)
{
    return !session->options.attach &&
           (session->options.is_system_logger || ownership_is_legacy_name(session->options.name));
}

struct provider_state *session_prepare_providers(const struct session_options *options,
                                                 const struct catalog *catalog)
{
    const struct session_subscription *subscription = options->subscription;
    struct provider_state *providers = mem_calloc(subscription->provider_count, sizeof *providers);
    for (size_t i = 0; providers != NULL && i < subscription->provider_count; i++) {
        const struct provider_subscription *wanted = &subscription->providers[i];
        providers[i].wanted = wanted;
        providers[i].needs_manifest = !catalog_describes_provider(catalog, &wanted->guid);
        providers[i].works = options->attach;
    }
    return providers;
}

bool session_init(struct session *session, const struct catalog *catalog, struct error *err)
{
    const struct session_subscription *subscription = session->options.subscription;
    session->sizes = session_options_sizes(&session->options, etw_cpu_count());
    session->kernel = (struct kernel_state){
        .name = session->options.name, .wanted = subscription, .writes_config = session->is_brief};
    session->providers = session_prepare_providers(&session->options, catalog);
    if (session->providers == NULL) {
        return error_no_memory(err);
    }
    return inbox_init(&session->inbox,
                      session->is_brief ? SESSION_BRIEF_RING_BYTES : session->sizes.ring_bytes,
                      err);
}

void session_deinit(struct session *session)
{
    inbox_deinit(&session->inbox);
    mem_free(session->providers);
}

static uint32_t create(struct session *session, struct error *err)
{
    const char *name = session->options.name;
    session->run = (struct etw_session){
        .clock = ETW_CLOCK_COUNTER,
        .mode = ETW_MODE_REAL_TIME | ETW_MODE_INDEPENDENT,
        .buffer_kib = session->sizes.buffer_kib,
        .min_buffers = session->sizes.min_buffers,
        .max_buffers = session->sizes.max_buffers,
        .flush_seconds = session->sizes.flush_seconds,
    };
    if (runs_kernel(session)) {
        kernel_reset(&session->kernel);
        session->run.kernel_flags = session->kernel.flags;
        session->run.mode |= ownership_is_legacy_name(name) ? 0 : ETW_MODE_SYSTEM_LOGGER;
    }
    for (size_t i = 0; i < provider_count(session); i++) {
        provider_reset(&session->providers[i]);
    }
    totals_restart(&session->totals);
    return ownership_start(session->options.role, name, &session->run, &session->handle, err);
}

static uint32_t find(struct session *session, struct error *err)
{
    uint32_t code = etw_control(session->options.name, ETW_QUERY, &session->run);
    if (code == ETW_NO_SUCH_SESSION) {
        totals_restart(&session->totals);
    }
    if (code != ETW_OK) {
        refusal_explain(err, REFUSED_QUERY, code);
        return code;
    }
    if ((session->run.mode & ETW_MODE_REAL_TIME) == 0) {
        error_set(err, ERROR_KIND_IO, "it is not a real-time session; start it with 'logman -rt'");
        return ETW_NOT_SUPPORTED;
    }
    /* Only the counter's stamps can be placed on our timeline. Windows converts the others. */
    session->inbox.has_filetime_stamps = session->run.clock != ETW_CLOCK_COUNTER;
    session->inbox.attached_ns = now_of(session);
    session->inbox.may_wait = true;
    return ETW_OK;
}

static void maintain_providers(struct session *session, int64_t now_ns)
{
    if (runs_kernel(session)) {
        kernel_maintain(&session->kernel, session->handle, now_ns);
    }
    for (size_t i = 0; i < provider_count(session); i++) {
        struct provider_state *provider = &session->providers[i];
        if (provider->wanted->is_kernel_class && provider->wanted->is_enabled) {
            provider->works = runs_kernel(session) &&
                              kernel_class_works(&session->kernel, &provider->wanted->guid);
        } else {
            provider_maintain(provider, session->handle, now_ns);
        }
    }
}

static void stop_ours(struct session *session)
{
    struct etw_session last;
    session->has_stopped_it = ownership_stop(session->options.role, session->options.name, &last);
    if (session->has_stopped_it) {
        totals_add_last(&session->totals, &session->run, &last);
    }
}

static uint32_t bring_up(struct session *session, struct error *err)
{
    bool attach = session->options.attach;
    uint32_t code = attach ? find(session, err) : create(session, err);
    if (code != ETW_OK) {
        return code;
    }
    totals_add(&session->totals, &session->run);
    session->inbox.needs_rundown = false; /* Starting is one. */
    code = consumer_start(&session->consumer, session->options.name, &session->inbox);
    if (code != ETW_OK) {
        refusal_explain(err, REFUSED_CONSUME, code);
        if (!attach) {
            stop_ours(session);
        }
        return code;
    }
    session->changed_ns = session->polled_ns = session->stirred_ns = now_of(session);
    if (!attach) {
        maintain_providers(session, session->changed_ns);
    }
    session->restarts += session->has_been_up;
    session->has_been_up = true;
    session->has_stopped_it = false;
    session->is_failing = false;
    session->is_up = true;
    return ETW_OK;
}

static bool name_failure(const struct session *session, struct error *err)
{
    return error_wrap(err, "cannot %s session '%.100s'",
                      session->options.attach ? "attach to" : "start", session->options.name);
}

static void note_failure(struct session *session, uint32_t code, const struct error *err)
{
    if (code != session->failure) {
        log_warning("%s; will keep trying", err->message);
    }
    session->failure = code;
    session->is_failing = true;
    backoff_fail(&session->retry, now_of(session));
}

bool session_open(struct session *session, struct error *err)
{
    uint32_t code = bring_up(session, err);
    if (code == ETW_OK) {
        return true;
    }
    name_failure(session, err);
    if (session->is_brief || (session->options.attach && code != ETW_ACCESS_DENIED)) {
        note_failure(session, code, err);
        return true;
    }
    return false;
}

bool session_confirm(struct session *session, struct error *err)
{
    if (session->is_brief || !session->consumer.has_ended ||
        session->consumer.result != ETW_ACCESS_DENIED) {
        return true;
    }
    refusal_explain(err, REFUSED_CONSUME, ETW_ACCESS_DENIED);
    return name_failure(session, err);
}

/* Reads the statistics, and gives the sum of their counters. Returns ETW_NO_SUCH_SESSION also if
 * the name has passed to another run. */
static uint32_t read_run(struct session *session, int64_t now_ns, uint64_t *sum)
{
    struct etw_session reading = {0};
    uint32_t code = etw_control(session->options.name, ETW_QUERY, &reading);
    if (code == ETW_OK && !totals_same_run(&session->run, &reading)) {
        code = ETW_NO_SUCH_SESSION;
    }
    if (code == ETW_NO_SUCH_SESSION) {
        totals_restart(&session->totals);
    }
    if (code == ETW_OK && totals_add(&session->totals, &reading)) {
        inbox_mark_gap(&session->inbox, session->polled_ns);
        inbox_mark_gap(&session->inbox, now_ns);
    }
    session->polled_ns = now_ns;
    *sum = (uint64_t)reading.buffers_written + reading.events_lost + reading.log_buffers_lost +
           reading.realtime_buffers_lost;
    return code;
}

/* Should a query clear the counters, a second one finds them at 0, and the sums stay right. It is
 * spared once the counters have outlived a few queries, which is more than chance. */
static uint32_t poll_run(struct session *session, int64_t now_ns)
{
    uint64_t first = 0;
    uint64_t second = 0;
    uint32_t code = read_run(session, now_ns, &first);
    if (code == ETW_OK && first > 0 && session->harmless_queries < ENOUGH_HARMLESS_QUERIES) {
        code = read_run(session, now_ns, &second);
        session->harmless_queries = second == first ? session->harmless_queries + 1 : 0;
    }
    session->stirred_ns = first != session->counter_sum ? now_ns : session->stirred_ns;
    session->counter_sum = first;
    return code;
}

static void mark_down(struct session *session)
{
    session->is_up = false;
    session->totals.buffers = 0;
    session->totals.free_buffers = 0;
    session->changed_ns = now_of(session);
}

/* Its consumer is left to drain, unless the session goes on. */
static void shut_down(struct session *session, uint32_t poll_code)
{
    bool is_ours = poll_code == ETW_OK && !session->options.attach;
    if (is_ours) {
        for (size_t i = 0; i < provider_count(session); i++) {
            provider_disable(&session->providers[i], session->handle);
        }
    }
    if (poll_code != ETW_NO_SUCH_SESSION && !session->options.attach) {
        stop_ours(session);
    }
    if (poll_code != ETW_NO_SUCH_SESSION && !session->has_stopped_it) {
        consumer_cancel(&session->consumer);
    }
    mark_down(session);
}

static void lose(struct session *session, uint32_t poll_code, int64_t now_ns)
{
    struct error why;
    if (poll_code == ETW_NO_SUCH_SESSION || session->consumer.result == ETW_OK) {
        error_set(&why, ERROR_KIND_IO, "someone stopped it");
    } else {
        refusal_explain(&why, REFUSED_CONSUME, session->consumer.result);
    }
    log_warning("session '%s' is down: %s; will %s again", session->options.name, why.message,
                session->options.attach ? "attach" : "start it");
    if (now_ns - session->changed_ns > BACKOFF_LONGEST_NS) {
        session->retry = (struct backoff){0};
    }
    shut_down(session, poll_code);
    session->has_stopped_it = false;
    session->is_failing = true;
    backoff_fail(&session->retry, session->changed_ns);
    inbox_mark_gap(&session->inbox, session->changed_ns);
}

static void repeat_rundown(struct session *session, int64_t now_ns)
{
    if (now_ns < session->next_rundown_ns ||
        !atomic_exchange(&session->inbox.needs_rundown, false)) {
        return;
    }
    session->next_rundown_ns = now_ns + RUNDOWN_INTERVAL_NS;
    if (runs_kernel(session)) {
        kernel_repeat_rundown(&session->kernel);
    }
    for (size_t i = 0; i < provider_count(session); i++) {
        provider_capture_state(&session->providers[i], session->handle);
    }
}

/* Events may still flow, but loss would go unseen, so the session does not count as sound. */
static void note_poll(struct session *session, uint32_t code)
{
    bool has_failed = code != ETW_OK && code != ETW_NO_SUCH_SESSION;
    if (has_failed && !session->is_unreadable) {
        struct error why;
        refusal_explain(&why, REFUSED_CONTROL, code);
        log_warning("session '%s': cannot read its statistics, and will keep trying: %s",
                    session->options.name, why.message);
    }
    session->is_unreadable = has_failed;
}

static bool has_work(const struct session *session)
{
    bool has_any = session->is_brief || session->is_unreadable ||
                   (!session->options.attach && session->inbox.needs_rundown) ||
                   (runs_kernel(session) && !kernel_is_complete(&session->kernel));
    for (size_t i = 0; i < provider_count(session); i++) {
        has_any |= !session->providers[i].works || session->providers[i].is_outdated;
    }
    return has_any;
}

/* A session that delivers nothing has no events to lose between, and its end shows in its consumer.
 * So it needs few polls, unless someone reads its figures. */
static bool is_calm(struct session *session, int64_t now_ns)
{
    unsigned filterings = session->inbox.filterings;
    if (atomic_exchange(&session->is_watched, false) || filterings != session->filterings ||
        has_work(session)) {
        session->stirred_ns = now_ns;
    }
    session->filterings = filterings;
    return now_ns - session->stirred_ns >= CALM_AFTER_NS;
}

static void watch(struct session *session, int64_t now_ns, int64_t poll_ns)
{
    bool has_ended = session->consumer.has_ended;
    if (!has_ended && now_ns - session->polled_ns < poll_ns) {
        return;
    }
    uint32_t code = poll_run(session, now_ns);
    note_poll(session, code);
    if (has_ended || code == ETW_NO_SUCH_SESSION) {
        lose(session, code, now_ns);
    } else if (session->is_brief && now_ns - session->changed_ns >= BRIEF_RUN_NS) {
        shut_down(session, code);
        backoff_fail(&session->retry, now_ns);
    } else if (code == ETW_OK && !session->options.attach) {
        repeat_rundown(session, now_ns);
        maintain_providers(session, now_ns);
    }
}

static void try_again(struct session *session)
{
    struct error err;
    uint32_t code = bring_up(session, &err);
    if (code == ETW_OK) {
        log_info("session '%s' is up", session->options.name);
        session->failure = ETW_OK;
    } else {
        name_failure(session, &err);
        note_failure(session, code, &err);
    }
}

bool session_supervise(struct session *session)
{
    int64_t now_ns = now_of(session);
    if (session->is_up) {
        bool calm = is_calm(session, now_ns);
        watch(session, now_ns, calm ? CALM_POLL_NS : POLL_NS);
        return calm && session->is_up;
    }
    if (session_drain(session) && !session->is_complete &&
        backoff_is_due(&session->retry, now_ns)) {
        try_again(session);
    }
    return session->is_complete;
}

static void inherit_providers(struct session *session, struct provider_state *old, size_t old_count)
{
    for (size_t i = 0; i < provider_count(session); i++) {
        struct provider_state *provider = &session->providers[i];
        size_t at = 0;
        while (at < old_count && !guid_equal(&old[at].wanted->guid, &provider->wanted->guid)) {
            at++;
        }
        provider_inherit(provider, at < old_count ? &old[at] : &(struct provider_state){0});
    }
}

/* What is enabled or changed next gives its rundown anyway. */
static void refill_tables(struct session *session)
{
    bool lacks_kernel_rundown = false;
    for (size_t i = 0; i < provider_count(session); i++) {
        const struct provider_state *provider = &session->providers[i];
        if (provider->lacks_rundown && provider->works && !provider->is_outdated) {
            lacks_kernel_rundown |= kernel_has_rundown(&provider->wanted->guid);
            provider_capture_state(provider, session->handle);
        }
    }
    if (lacks_kernel_rundown && runs_kernel(session)) {
        kernel_repeat_rundown(&session->kernel);
    }
}

/* Without a poll the handle may be another session's by now, so nothing is done with it. */
static void apply_change(struct session *session, struct provider_state *old, size_t old_count,
                         int64_t now_ns)
{
    uint32_t code = poll_run(session, now_ns);
    note_poll(session, code);
    if (code == ETW_OK) {
        for (size_t i = 0; i < old_count; i++) {
            provider_disable(&old[i], session->handle);
        }
        refill_tables(session);
        maintain_providers(session, now_ns);
    } else if (code != ETW_NO_SUCH_SESSION) {
        session->inbox.needs_rundown = true;
        size_t left = 0;
        for (size_t i = 0; i < old_count; i++) {
            left += old[i].is_enabled;
        }
        if (left > 0) {
            log_warning("session '%s': providers that are no longer read stay enabled until it "
                        "stops, as it could not be queried",
                        session->options.name);
        }
    }
}

void session_change(struct session *session, const struct session_options *options,
                    struct provider_state *providers)
{
    struct provider_state *old = session->providers;
    size_t old_count = provider_count(session);
    int64_t now_ns = now_of(session);
    session->options = *options;
    session->providers = providers;
    kernel_change(&session->kernel, options->name, options->subscription);
    inbox_resubscribe(&session->inbox, options->subscription);
    if (options->attach) {
        return;
    }
    inherit_providers(session, old, old_count);
    if (session->is_brief) {
        session->is_complete &=
            !providers[0].lacks_rundown &&
            memcmp(&providers[0].wanted->ids, &old[0].wanted->ids, sizeof(struct id_set)) == 0;
    } else if (session->is_up) {
        apply_change(session, old, old_count, now_ns);
    }
}

void session_stop(struct session *session)
{
    if (session->is_up) {
        shut_down(session, poll_run(session, now_of(session)));
    } else if (session->has_been_up && !session->options.attach) {
        stop_ours(session); /* In case an earlier stop failed. */
    }
}

bool session_drain(struct session *session)
{
    struct consumer *consumer = &session->consumer;
    if (!consumer->is_running) {
        return true;
    }
    if (!consumer->has_ended) {
        if (now_of(session) - session->changed_ns >= DRAIN_NS) {
            consumer_cancel(consumer);
        }
        return false;
    }
    consumer_join(consumer);
    session->is_complete =
        session->is_brief && session->has_stopped_it && consumer->result == ETW_OK;
    return true;
}
