#include "etw/provider.h"
#include "fake.h"

static struct provider_subscription wanted;
static struct provider_state provider;

static void prepare(size_t first_id, size_t id_count)
{
    fake_reset();
    wanted = (struct provider_subscription){.guid = fake_provider, .name = "P", .is_enabled = true};
    for (size_t i = 0; i < id_count; i++) {
        id_set_add(&wanted.ids, (uint16_t)(first_id + i));
    }
    provider = (struct provider_state){.wanted = &wanted};
}

static void enable(void)
{
    provider_reset(&provider);
    provider_maintain(&provider, 1, 0);
}

static const struct id_case {
    const char *name;
    size_t first;
    size_t count;
    bool wants_tracelogging;
    bool needs_manifest;
    bool allows;
    uint16_t sent;
    uint16_t last;
} id_cases[] = {
    {"64 ids are allowed", 1, 64, false, false, true, 64, 64},
    {"65 are left to the agent", 1, 65, false, false, false, 0, 0},
    {"all but 64 are denied", 64, 65536 - 64, false, false, false, 64, 63},
    {"all but 65 are left to the agent", 65, 65536 - 65, false, false, false, 0, 0},
    {"all need no filter", 0, 65536, false, false, false, 0, 0},
    {"a manifest is let through", 5, 1, false, true, true, 2, 65534},
    {"a manifest counts toward the limit", 1, 64, false, true, false, 0, 0},
    {"a manifest is not denied", 0, 65534, false, true, false, 1, 65535},
    {"TraceLogging rules out an allow list", 0, 3, true, false, false, 0, 0},
    {"TraceLogging rules out denying 0", 1, 65535, true, false, false, 0, 0},
    {"TraceLogging bears denying others", 0, 65535, true, false, false, 1, 65535},
};

static void filters_ids(void **state)
{
    const struct id_case *row = *state;
    prepare(row->first, row->count);
    wanted.wants_tracelogging = row->wants_tracelogging;
    provider.needs_manifest = row->needs_manifest;
    enable();
    assert_string_equal(fake.calls, "E");
    assert_int_equal(fake.enabled.ids.count, row->sent);
    if (row->sent > 0) {
        assert_int_equal(fake.enabled.ids.allows, row->allows);
        assert_int_equal(fake.enabled.ids.ids[row->sent - 1], row->last);
    }
}

static const struct pid_case {
    const char *name;
    size_t count;
    bool is_registered;
    uint32_t registrant;
    uint32_t flags;
    uint32_t sent;
} pid_cases[] = {
    {"8 go to a program", 8, true, 1000, 0, 8},
    {"9 do not", 9, true, 1000, 0, 0},
    {"none go to a driver", 1, true, 0, 0, 0},
    {"none go to the System process", 1, true, 4, 0, 0},
    {"none go to an unknown provider", 1, false, 0, 0, 0},
    {"none go to one that is only enabled", 1, true, 1000, 2, 0},
};

static void filters_pids(void **state)
{
    static const uint32_t pids[] = {11, 12, 13, 14, 15, 16, 17, 18, 19};
    const struct pid_case *row = *state;
    prepare(1, 1);
    wanted.pids = pids;
    wanted.pid_count = row->count;
    fake.registration.exists = row->is_registered;
    fake.registration.pid = row->registrant;
    fake.registration.flags = row->flags;
    enable();
    assert_true(provider.works);
    assert_int_equal(provider.has_warned, !row->is_registered || row->flags == 2);
    assert_int_equal(fake.enabled.pid_count, row->sent);
    assert_memory_equal(fake.enabled.pids, pids, row->sent * sizeof *pids);
}

static const struct age_case {
    const char *name;
    uint32_t refused_properties;
    bool refuses_stack_filter;
    uint32_t properties;
    uint16_t stack_ids;
} age_cases[] = {
    {"a recent Windows takes all", 0, false, 0x887, 1},
    {"no containers", 0x800, false, 0x87, 1},
    {"no stack filter", 0, true, 0x887, 0},
    {"neither", 0x800, true, 0x87, 0},
};

static void leaves_out_only_what_is_refused(void **state)
{
    const struct age_case *row = *state;
    prepare(1, 1);
    wanted.extended = EXTENDED_SID | EXTENDED_SESSION | EXTENDED_PROCESS_KEY | EXTENDED_CONTAINER;
    id_set_add(&wanted.stack_ids, 1);
    fake.refused_properties = row->refused_properties;
    fake.refuses_stack_filter = row->refuses_stack_filter;
    enable();
    assert_true(provider.works);
    assert_int_equal(fake.enabled.properties, row->properties);
    assert_int_equal(fake.enabled.stack_ids.count, row->stack_ids);
}

static void enables_nothing_for_no_ids(void **state)
{
    (void)state;
    prepare(0, 0);
    enable();
    assert_true(provider.works);
    assert_string_equal(fake.calls, "");
}

static void takes_no_classic_provider_from_another_session(void **state)
{
    (void)state;
    prepare(1, 1);
    fake.registration.flags = 1;
    fake.registration.enablers = 1;
    enable();
    assert_false(provider.works);
    assert_string_equal(fake.calls, "");

    fake.registration.enablers = 0;
    provider_maintain(&provider, 1, 2 * NS_PER_SECOND);
    assert_true(provider.works);
    assert_int_equal(fake.enabled.any, 0xFFFFFFFF);
    assert_int_equal(fake.enabled.level, 255);
    assert_int_equal(fake.enabled.ids.count, 0);
}

static void backs_off_until_it_is_enabled(void **state)
{
    (void)state;
    prepare(1, 1);
    wanted.wants_rundown = true;
    fake.enable_result = ETW_NO_RESOURCES;
    enable();
    for (int64_t second = 1; second < 14; second++) {
        provider_maintain(&provider, 1, second * NS_PER_SECOND);
    }
    assert_string_equal(fake.calls, "EEE"); /* At 0, 2 and 6 s. */
    assert_false(provider.works);

    fake.enable_result = ETW_TIMEOUT;
    provider_maintain(&provider, 1, 14 * NS_PER_SECOND);
    assert_string_equal(fake.calls, "EEEEC");
    assert_true(provider.works);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(filters_ids, id_cases),
        UNIT_ROWS(filters_pids, pid_cases),
        UNIT_ROWS(leaves_out_only_what_is_refused, age_cases),
        UNIT_TEST(enables_nothing_for_no_ids),
        UNIT_TEST(takes_no_classic_provider_from_another_session),
        UNIT_TEST(backs_off_until_it_is_enabled),
    };
    return UNIT_RUN(tests);
}
