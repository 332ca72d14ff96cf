#include "etw/ownership.h"
#include "etw/session.h"
#include "event/classes.h"
#include "fake.h"

static struct provider_subscription providers[2];
static struct session_subscription subscription;
static struct live_clock timeline;
static struct session session;
static struct error err;

static void prepare(const char *name)
{
    fake_reset();
    providers[0] = (struct provider_subscription){
        .guid = fake_provider, .name = "P", .is_enabled = true, .wants_rundown = true};
    id_set_add(&providers[0].ids, 1);
    subscription = (struct session_subscription){.providers = providers, .provider_count = 1};
    assert_true(live_clock_init(&timeline, &err));
    memset(&session, 0, sizeof session);
    session.options = (struct session_options){.name = name, .subscription = &subscription};
    session.inbox.subscription = &subscription;
    session.inbox.clock = &timeline;
}

static void prepare_kernel(const char *name, uint32_t flags)
{
    prepare(name);
    const struct guid *classes[] = {&class_process, &class_perf_info};
    for (size_t i = 0; i < 2; i++) {
        providers[i] = (struct provider_subscription){
            .guid = *classes[i], .is_kernel_class = true, .is_enabled = true};
    }
    subscription.provider_count = 2;
    subscription.kernel_flags = flags;
    session.options.is_system_logger = true;
}

static bool begin(void)
{
    struct catalog *catalog = catalog_create(&err);
    assert_true(session_init(&session, catalog, &err));
    catalog_destroy(catalog);
    return session_open(&session, &err);
}

static void drain(void)
{
    while (!session_drain(&session)) {
        uv_sleep(1);
    }
}

static void end(void)
{
    session_stop(&session);
    drain();
    session_deinit(&session);
}

static void pass_seconds(int count)
{
    for (int i = 0; i < count; i++) {
        fake.counter += FAKE_SECOND;
        session_supervise(&session);
        if (!session.is_up) {
            drain();
        }
    }
}

static void leave_orphan(const char *name)
{
    uint64_t handle = 0;
    assert_int_equal(
        ownership_start(SESSION_ROLE_RUN, name, &(struct etw_session){0}, &handle, &err), ETW_OK);
    fake.calls[0] = '\0';
}

static void runs_and_stops_in_order(void **state)
{
    (void)state;
    prepare("ours");
    assert_true(begin());
    struct etw_session *started = &fake_find("ours")->state;
    assert_int_equal(started->mode, 0x8000100);
    assert_int_equal(started->clock, 1);
    started->events_lost = 3;
    end();
    assert_string_equal(fake.calls, "SOECDX");
    assert_int_equal(session.totals.events_lost, 3);
}

static const struct name_case {
    const char *name;
} name_cases[] = {{"ours"}, {"NT Kernel Logger"}};

static void replaces_its_orphan(void **state)
{
    const struct name_case *row = *state;
    prepare(row->name);
    leave_orphan(row->name);
    assert_true(begin());
    end();
    assert_string_equal(fake.calls, "XSOECDX");
    assert_int_equal(fake.note, 0);
}

static void refuses_a_name_that_is_taken(void **state)
{
    const struct name_case *row = *state;
    prepare(row->name);
    leave_orphan(row->name);
    fake_stop(fake_find(row->name));
    fake_start_foreign(row->name);
    assert_false(begin());
    assert_non_null(strstr(err.message, "another program's session"));
    end();
    assert_string_equal(fake.calls, "");
}

static void spares_a_stranger_who_takes_the_name(void **state)
{
    const struct name_case *row = *state;
    for (int seconds = 0; seconds <= 10; seconds += 10) {
        prepare(row->name);
        assert_true(begin());
        fake_stop(fake_find(row->name));
        fake_start_foreign(row->name);
        pass_seconds(seconds);
        end();
        assert_string_equal(fake.calls, "SOEC");
    }
}

static void sweeps_only_its_orphans(void **state)
{
    (void)state;
    fake_reset();
    leave_orphan("Old");
    leave_orphan("attached");
    fake_start_foreign("theirs");
    ownership_stop_orphans(SESSION_ROLE_DUMP, NULL, 0);
    ownership_stop_orphans(SESSION_ROLE_RECORD, NULL, 0);
    assert_string_equal(fake.calls, "");
    ownership_stop_orphans(SESSION_ROLE_RUN,
                           &(struct session_options){.name = "ATTACHED", .attach = true}, 1);
    assert_string_equal(fake.calls, "X");
    assert_null(fake_find("Old"));
}

static void comes_back_and_keeps_counting(void **state)
{
    (void)state;
    prepare("ours");
    assert_true(begin());
    static const uint32_t readings[] = {0x70000000, 0xE0000000, 5};
    for (size_t i = 0; i < UNIT_COUNT(readings); i++) {
        fake_find("ours")->state.buffers_written = readings[i];
        pass_seconds(1);
    }
    fake_stop(fake_find("ours"));
    pass_seconds(2);
    assert_false(session.is_up);
    int64_t gaps[2];
    assert_int_equal(inbox_take_gaps(&session.inbox, gaps), 1);
    pass_seconds(1);
    assert_true(session.is_up);
    fake_find("ours")->state.buffers_written = 7;
    end();
    assert_int_equal(session.restarts, 1);
    assert_int_equal(session.totals.buffers_written, 0x10000000C);
    assert_string_equal(fake.calls, "SOECSOECDX");
}

static void polls_seldom_while_nothing_happens(void **state)
{
    (void)state;
    prepare("ours");
    assert_true(begin());
    pass_seconds(5);
    assert_true(session_supervise(&session));
    fake_find("ours")->state.events_lost = 1;
    pass_seconds(3);
    assert_int_equal(session.totals.events_lost, 0);
    pass_seconds(7);
    assert_int_equal(session.totals.events_lost, 1);

    for (uint32_t lost = 2; lost <= 3; lost++) {
        pass_seconds(5);
        fake_find("ours")->state.events_lost = lost;
        if (lost == 2) {
            session.is_watched = true;
        } else {
            fake_deliver("ours", &(struct etw_record){.provider = fake_provider, .id = 9});
        }
        pass_seconds(1);
        assert_int_equal(session.totals.events_lost, lost);
        pass_seconds(60); /* The loss is followed by a rundown. */
    }
    end();
}

static void counts_although_queries_clear(void **state)
{
    (void)state;
    prepare("ours");
    fake.query_clears = true;
    assert_true(begin());
    for (uint32_t lost = 5; lost <= 7; lost++) {
        fake_find("ours")->state.events_lost = lost;
        pass_seconds(1);
    }
    end();
    assert_int_equal(session.totals.events_lost, 18);
}

static void repeats_rundown_once_a_minute(void **state)
{
    (void)state;
    prepare("ours");
    assert_true(begin());
    for (int i = 0; i < 60; i++) {
        fake_find("ours")->state.realtime_buffers_lost++;
        pass_seconds(1);
    }
    assert_string_equal(fake.calls, "SOECC");
    pass_seconds(200);
    assert_string_equal(fake.calls, "SOECCC");
    end();
}

static void attaches_without_changing_anything(void **state)
{
    (void)state;
    prepare("theirs");
    session.options.attach = true;
    assert_true(begin());
    assert_false(session.is_up);
    struct fake_session *theirs = fake_start_foreign("theirs");
    theirs->state.clock = 2;
    pass_seconds(2);
    assert_true(session.is_up);
    assert_false(theirs->consumer->wants_raw_stamps);
    theirs->state.events_lost = 1;
    pass_seconds(2);
    end();
    assert_string_equal(fake.calls, "O");
    assert_int_equal(session.restarts, 0);
}

static void samples_once_it_has_the_privilege(void **state)
{
    (void)state;
    prepare_kernel("kernel", 0x1000001);
    fake.lacks_privilege = true;
    assert_true(begin());
    assert_int_equal(fake_find("kernel")->state.kernel_flags, 0x10000001);
    assert_int_equal(fake_find("kernel")->state.mode, 0xA000100);
    assert_true(session.providers[0].works);
    assert_false(session.providers[1].works);
    fake.lacks_privilege = false;
    pass_seconds(2);
    assert_int_equal(fake_find("kernel")->state.kernel_flags, 0x11000001);
    assert_true(session.providers[1].works);
    end();
}

static void sets_stacks_and_repeats_the_kernel_rundown(void **state)
{
    (void)state;
    prepare_kernel("kernel", 0x105);
    subscription.kernel_stacks = &(struct kernel_stack_event){class_image, 10};
    subscription.kernel_stack_count = 1;
    assert_true(begin());
    assert_true(guid_equal(&fake.first_stack.class_guid, &class_process));
    fake_find("kernel")->state.events_lost = 1;
    pass_seconds(1);
    assert_int_equal(fake.updated_flags[0], 0x10000100);
    assert_int_equal(fake.updated_flags[1], 0x10000105);
    end();
    assert_string_equal(fake.calls, "SOKUUX");
}

static void runs_a_brief_logger_once(void **state)
{
    (void)state;
    prepare_kernel("brief", 0);
    providers[0].guid = class_system_config;
    session.is_brief = true;
    assert_true(begin());
    assert_int_equal(fake_find("brief")->state.kernel_flags, 0);
    pass_seconds(100);
    assert_false(session.is_failing);
    end();
    assert_string_equal(fake.calls, "SOX");
}

static void says_what_is_missing(void **state)
{
    (void)state;
    prepare_kernel("kernel", 1);
    fake.start_result = ETW_ACCESS_DENIED;
    assert_false(begin());
    assert_non_null(strstr(err.message, "TRACELOG_ACCESS_KERNEL_LOGGER"));
    end();

    prepare("ours");
    for (char name[] = "a"; fake_start_foreign(name) != NULL; name[0]++) {
    }
    assert_false(begin());
    assert_non_null(strstr(err.message, "held by a, b, c, d, e, f, g, h"));
    end();

    prepare("ours");
    fake.consume_result = ETW_ACCESS_DENIED;
    assert_true(begin());
    while (session_confirm(&session, &err)) {
        uv_sleep(1);
    }
    assert_non_null(strstr(err.message, "TRACELOG_ACCESS_REALTIME"));
    end();
    assert_null(fake_find("ours"));
}

static void makes_up_the_rundown_of_a_change_that_failed(void **state)
{
    (void)state;
    prepare("ours");
    assert_true(begin());
    struct catalog *catalog = catalog_create(&err);
    struct provider_state *old = session.providers;
    struct session_options options = session.options;
    struct provider_state *next = session_prepare_providers(&options, catalog);
    catalog_destroy(catalog);
    next->lacks_rundown = true;
    memset(fake.calls, 0, sizeof fake.calls);
    fake.query_result = ETW_ACCESS_DENIED;
    session_change(&session, &options, next);
    mem_free(old);
    assert_string_equal(fake.calls, "");
    fake.query_result = ETW_OK;
    pass_seconds(61);
    assert_string_equal(fake.calls, "C");
    end();
}

static const struct size_case {
    const char *name;
    struct session_options options;
    uint32_t cpus;
    uint32_t sizes[4];
} size_cases[] = {
    {"2 CPUs", {0}, 2, {128, 4, 260, 1}},
    {"256 CPUs", {0}, 256, {64, 512, 1024, 1}},
    {"rounded up", {.buffer_bytes = 1048575, .flush_ns = 1000000001}, 2, {1024, 4, 36, 2}},
    {"a maximum alone", {.max_buffers = 8}, 16, {128, 8, 8, 1}},
};

static void sizes_buffers(void **state)
{
    const struct size_case *row = *state;
    struct session_sizes sizes = session_options_sizes(&row->options, row->cpus);
    assert_int_equal(sizes.buffer_kib, row->sizes[0]);
    assert_int_equal(sizes.min_buffers, row->sizes[1]);
    assert_int_equal(sizes.max_buffers, row->sizes[2]);
    assert_int_equal(sizes.flush_seconds, row->sizes[3]);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(runs_and_stops_in_order),
        UNIT_ROWS(replaces_its_orphan, name_cases),
        UNIT_ROWS(refuses_a_name_that_is_taken, name_cases),
        UNIT_ROWS(spares_a_stranger_who_takes_the_name, name_cases),
        UNIT_TEST(sweeps_only_its_orphans),
        UNIT_TEST(comes_back_and_keeps_counting),
        UNIT_TEST(polls_seldom_while_nothing_happens),
        UNIT_TEST(counts_although_queries_clear),
        UNIT_TEST(repeats_rundown_once_a_minute),
        UNIT_TEST(attaches_without_changing_anything),
        UNIT_TEST(samples_once_it_has_the_privilege),
        UNIT_TEST(sets_stacks_and_repeats_the_kernel_rundown),
        UNIT_TEST(runs_a_brief_logger_once),
        UNIT_TEST(makes_up_the_rundown_of_a_change_that_failed),
        UNIT_TEST(says_what_is_missing),
        UNIT_ROWS(sizes_buffers, size_cases),
    };
    return UNIT_RUN(tests);
}
