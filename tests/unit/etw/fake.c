#include "fake.h"

#include <uv.h>

#include "base/file.h"
#include "base/text.h"
#include "base/timestamp.h"

struct fake fake;
const struct guid fake_provider = GUID_INIT(0x11111111, 0x2222, 0x3333, 0x4444, 0x555555555555);

/* Guards the sessions and the calls. */
static uv_mutex_t mutex;

static void init_mutex(void)
{
    assert_int_equal(uv_mutex_init_recursive(&mutex), 0);
}

static uint32_t unlock_with(uint32_t code)
{
    uv_mutex_unlock(&mutex);
    return code;
}

void fake_reset(void)
{
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, init_mutex);
    memset(&fake, 0, sizeof fake);
    fake.registration.exists = true;
    fake.registration.pid = 1000;
}

static void note_call(char letter)
{
    size_t length = strlen(fake.calls);
    if (length + 1 < sizeof fake.calls) {
        fake.calls[length] = letter;
        fake.calls[length + 1] = '\0';
    }
}

struct fake_session *fake_find(const char *name)
{
    for (size_t i = 0; i < FAKE_SLOTS; i++) {
        if (fake.sessions[i].is_running && text_equal_nocase(fake.sessions[i].name, name)) {
            return &fake.sessions[i];
        }
    }
    return NULL;
}

static struct fake_session *occupy(const char *name, const struct etw_session *settings)
{
    for (size_t i = 0; i < FAKE_SLOTS; i++) {
        struct fake_session *session = &fake.sessions[i];
        if (!session->is_running) {
            (void)snprintf(session->name, sizeof session->name, "%s", name);
            session->is_running = true;
            session->state = *settings;
            session->state.handle = i + 1;
            session->state.thread_id = ++fake.starts;
            return session;
        }
    }
    return NULL;
}

struct fake_session *fake_start_foreign(const char *name)
{
    return occupy(name, &(struct etw_session){.guid = fake_provider,
                                              .clock = ETW_CLOCK_COUNTER,
                                              .mode = ETW_MODE_REAL_TIME});
}

void fake_stop(struct fake_session *session)
{
    session->is_running = false;
    session->is_delivering = false;
}

struct etw_record fake_record(uint16_t id, int64_t stamp)
{
    return (struct etw_record){.provider = fake_provider, .id = id, .stamp = stamp, .pid = 1000};
}

void fake_deliver(const char *name, const struct etw_record *record)
{
    const struct fake_session *session = fake_find(name);
    assert_non_null(session);
    session->consumer->receive(session->consumer->context, record);
}

bool etw_is_available(void)
{
    return true;
}

uint32_t etw_start(const char *name, const struct etw_session *settings, uint64_t *handle)
{
    uv_mutex_lock(&mutex);
    if (fake.start_result != ETW_OK) {
        return unlock_with(fake.start_result);
    }
    if (fake_find(name) != NULL) {
        return unlock_with(ETW_ALREADY_EXISTS);
    }
    const struct fake_session *session = occupy(name, settings);
    if (session == NULL) {
        return unlock_with(ETW_NO_RESOURCES);
    }
    note_call('S');
    *handle = session->state.handle;
    return unlock_with(ETW_OK);
}

uint32_t etw_control(const char *name, enum etw_control control, struct etw_session *session)
{
    uv_mutex_lock(&mutex);
    struct fake_session *found = fake_find(name);
    if (found == NULL) {
        return unlock_with(ETW_NO_SUCH_SESSION);
    }
    if (control == ETW_QUERY && fake.query_result != ETW_OK) {
        return unlock_with(fake.query_result);
    }
    if (control == ETW_UPDATE) {
        note_call('U');
        fake.updated_flags[0] = fake.updated_flags[1];
        fake.updated_flags[1] = found->state.kernel_flags = session->kernel_flags;
    }
    *session = found->state;
    if (fake.query_clears) {
        found->state.events_lost = 0;
    }
    if (control == ETW_STOP) {
        note_call('X');
        fake_stop(found);
    }
    return unlock_with(ETW_OK);
}

uint32_t etw_list(etw_session_visitor *visit, void *context)
{
    uv_mutex_lock(&mutex);
    for (size_t i = 0; i < FAKE_SLOTS; i++) {
        if (fake.sessions[i].is_running) {
            visit(context, fake.sessions[i].name, &fake.sessions[i].state);
        }
    }
    return unlock_with(ETW_OK);
}

uint32_t etw_save(const char *name, const char *path)
{
    struct error err;
    return file_write_all(path, name, strlen(name), &err) ? ETW_OK : ETW_BAD_PATH;
}

uint32_t etw_set_kernel_stacks(uint64_t handle, const struct kernel_stack_event *events,
                               size_t count)
{
    (void)handle, (void)count;
    uv_mutex_lock(&mutex);
    note_call('K');
    fake.first_stack = events[0];
    return unlock_with(ETW_OK);
}

uint32_t etw_control_provider(uint64_t handle, const struct guid *provider,
                              enum etw_provider_control control, const struct etw_enable *settings,
                              uint32_t timeout_ms)
{
    (void)provider, (void)timeout_ms;
    uv_mutex_lock(&mutex);
    note_call("DEC"[control]);
    if (control != ETW_ENABLE) {
        return unlock_with(ETW_OK);
    }
    if ((settings->properties & fake.refused_properties) != 0 ||
        (fake.refuses_stack_filter && settings->stack_ids.count > 0)) {
        return unlock_with(ETW_INVALID_PARAMETER);
    }
    fake.enabled = *settings;
    if (fake.stops_once_enabled) {
        fake_stop(&fake.sessions[handle - 1]);
    }
    return unlock_with(fake.enable_result);
}

uint32_t etw_consumer_open(struct etw_consumer *consumer, const char *name)
{
    uv_mutex_lock(&mutex);
    struct fake_session *session = fake_find(name);
    if (session == NULL) {
        return unlock_with(ETW_NO_SUCH_SESSION);
    }
    note_call('O');
    session->consumer = consumer;
    session->is_delivering = true;
    consumer->handle = (uint64_t)(session - fake.sessions);
    return unlock_with(ETW_OK);
}

uint32_t etw_consumer_run(struct etw_consumer *consumer)
{
    while (fake.consume_result == ETW_OK && fake.sessions[consumer->handle].is_delivering) {
        if (fake.produce != NULL) {
            fake.produce(consumer);
        }
        uv_sleep(1);
    }
    return fake.consume_result;
}

void etw_consumer_close(struct etw_consumer *consumer)
{
    fake.sessions[consumer->handle].is_delivering = false;
}

static uint32_t reply(const uint32_t *words, uint32_t bytes, void *answer, uint32_t *size)
{
    bool fits = bytes <= *size;
    *size = bytes;
    if (fits) {
        memcpy(answer, words, bytes);
    }
    return fits ? ETW_OK : ETW_BUFFER_TOO_SMALL;
}

uint32_t etw_ask(enum etw_question question, const struct etw_record *subject, void *answer,
                 uint32_t *size)
{
    /* Larger than a first guess, and with a manifest "Ab" after a MOF class of that name. */
    static const uint32_t providers[2000] = {
        2, 0, [2] = 7, [6] = 1, 56, [8] = 9, [12] = 0, 56, [14] = 'A' | 'b' << 16};
    static const uint32_t events[] = {2, 0, 2, 0, 0, 0, 1, 0, 0, 0};
    static const uint32_t schema[] = {
        [8] = 1, [25] = 1, [26] = 1, [29] = 136, [30] = 8, [32] = 1 | 4 << 16, [34] = 'F'};
    const uint32_t registrations[14] = {
        1, 0, 0, fake.registration.enablers, fake.registration.pid, fake.registration.flags, 1};
    if (question == ETW_ASK_REGISTRATIONS) {
        return fake.registration.exists ? reply(registrations, sizeof registrations, answer, size)
                                        : ETW_UNKNOWN_PROVIDER;
    }
    if (question == ETW_ASK_INSTALLED_PROVIDERS) {
        return reply(providers, sizeof providers, answer, size);
    }
    if (question == ETW_ASK_INSTALLED_EVENTS) {
        return reply(events, sizeof events, answer, size);
    }
    fake.tdh_calls++;
    while (fake.tdh_hangs) {
        uv_sleep(1);
    }
    return subject->id == 1 ? reply(schema, sizeof schema, answer, size) : 1168;
}

uint32_t etw_cpu_count(void)
{
    return 2;
}

int64_t etw_counter(void)
{
    return fake.counter;
}

int64_t etw_counter_hz(void)
{
    return FAKE_HZ;
}

int64_t etw_filetime(void)
{
    return FILETIME_UNIX_EPOCH + FAKE_START_NS / 100 + fake.counter + fake.wall_step;
}

uint32_t etw_enable_profile_privilege(void)
{
    return fake.lacks_privilege ? ETW_PRIVILEGE_NOT_HELD : ETW_OK;
}

uint32_t etw_lock(const char *name, void **lock)
{
    (void)name;
    if (fake.is_locked) {
        return ETW_ALREADY_EXISTS;
    }
    fake.is_locked = true;
    *lock = &fake;
    return ETW_OK;
}

void etw_unlock(void *lock)
{
    (void)lock;
    fake.is_locked = false;
}

uint64_t etw_read_note(void)
{
    return fake.note;
}

uint32_t etw_write_note(uint64_t note)
{
    fake.note = note;
    return ETW_OK;
}
