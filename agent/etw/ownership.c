#include "etw/ownership.h"

#include <uv.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "etw/refusal.h"

/* A process that was just killed, and a session that was just stopped, take a moment to go. */
enum { ATTEMPTS = 10, PAUSE_MS = 100 };

/* Every version must know the orphans of every other, so these two never change. */
static const struct guid our_family = GUID_INIT(0x6574776d, 0x6574, 0x8572, 0, 0);
static const struct hash_key fixed_key = {0, 0};

static const struct guid legacy_guid =
    GUID_INIT(0x9e814aad, 0x3204, 0x11d2, 0x9a82, 0x006008a86939);

enum { ROLE_BYTE = 6 };

static const char *const commands[] = {"run", "dump", "record", "boot", "doctor"};

static uint32_t try_lock(enum session_role role, void **lock)
{
    char name[32];
    (void)snprintf(name, sizeof name, "Global\\etwmeter-%s", commands[role]);
    return etw_lock(name, lock);
}

bool ownership_is_locked(enum session_role role)
{
    void *lock = NULL;
    uint32_t code = try_lock(role, &lock);
    if (code == ETW_OK) {
        etw_unlock(lock);
    }
    return code == ETW_ALREADY_EXISTS;
}

bool ownership_lock(enum session_role role, void **lock, struct error *err)
{
    uint32_t code = try_lock(role, lock);
    for (int i = 1; i < ATTEMPTS && code == ETW_ALREADY_EXISTS; i++) {
        uv_sleep(PAUSE_MS);
        code = try_lock(role, lock);
    }
    if (code == ETW_ALREADY_EXISTS) {
        return error_set(
            err, ERROR_KIND_IO,
            "another etwmeter is already running on this machine; stop that '%s' first",
            commands[role]);
    }
    return code == ETW_OK || error_set(err, ERROR_KIND_IO,
                                       "take the instance lock: Windows error %u", (unsigned)code);
}

bool ownership_is_legacy_name(const char *name)
{
    return text_equal_nocase(name, SESSION_LEGACY_KERNEL_NAME);
}

struct guid ownership_guid(enum session_role role, const char *name)
{
    if (ownership_is_legacy_name(name)) {
        return legacy_guid;
    }
    char lower[SESSION_MAX_NAME_BYTES + 24];
    size_t length = 0;
    for (; length < sizeof lower && name[length] != '\0'; length++) {
        lower[length] = ascii_lower(name[length]);
    }
    uint64_t hash = hash_bytes(&fixed_key, lower, length);
    struct guid guid = our_family;
    guid.bytes[ROLE_BYTE] += (uint8_t)role;
    for (size_t i = 0; i < sizeof hash; i++) {
        guid.bytes[sizeof guid - sizeof hash + i] = GUID_BYTE(hash, i);
    }
    return guid;
}

/* Of what stays the same while a session runs. It is never 0. */
static uint64_t fingerprint_of(const struct etw_session *session)
{
    const uint64_t facts[] = {session->handle, session->thread_id, session->buffer_kib,
                              session->min_buffers, session->mode & ETW_MODE_INDEPENDENT};
    return hash_bytes(&fixed_key, facts, sizeof facts) | 1;
}

bool ownership_is_ours(enum session_role role, const char *name, const struct etw_session *session)
{
    if (ownership_is_legacy_name(name)) {
        return role == SESSION_ROLE_RUN && etw_read_note() == fingerprint_of(session);
    }
    struct guid guid = ownership_guid(role, name);
    return guid_equal(&guid, &session->guid);
}

static bool stop(const char *name, struct etw_session *last)
{
    uint32_t code = etw_control(name, ETW_STOP, last);
    bool has_stopped = code == ETW_OK || code == ETW_MORE_DATA;
    if (!has_stopped && code != ETW_NO_SUCH_SESSION) {
        struct error err;
        refusal_explain(&err, REFUSED_CONTROL, code);
        log_warning("cannot stop session '%s': %s", name, err.message);
    } else if (ownership_is_legacy_name(name)) {
        etw_write_note(0);
    }
    return has_stopped;
}

bool ownership_stop(enum session_role role, const char *name, struct etw_session *last)
{
    uint32_t code = etw_control(name, ETW_QUERY, last);
    if (code != ETW_OK && code != ETW_NO_SUCH_SESSION) {
        struct error err;
        refusal_explain(&err, REFUSED_CONTROL, code);
        log_warning("cannot tell whose session '%s' is, so it is left running: %s", name,
                    err.message);
    }
    return code == ETW_OK && ownership_is_ours(role, name, last) && stop(name, last);
}

struct sweep {
    enum session_role role;
    const struct session_options *sessions;
    size_t count;
};

static void stop_orphan(void *context, const char *name, const struct etw_session *session)
{
    const struct sweep *sweep = context;
    for (size_t i = 0; i < sweep->count; i++) {
        if (sweep->sessions[i].attach && text_equal_nocase(sweep->sessions[i].name, name)) {
            return;
        }
    }
    struct etw_session last;
    if (ownership_is_ours(sweep->role, name, session) && ownership_stop(sweep->role, name, &last)) {
        log_info("stopped session '%s', which an earlier etwmeter left running%s%s", name,
                 last.file[0] != '\0' ? "; its events are in " : "", last.file);
    }
}

void ownership_stop_orphans(enum session_role role, const struct session_options *sessions,
                            size_t count)
{
    etw_list(stop_orphan, &(struct sweep){role, sessions, count});
}

static enum refused_call start_call(const char *name, const struct etw_session *settings)
{
    if (ownership_is_legacy_name(name)) {
        return REFUSED_START_LEGACY_LOGGER;
    }
    if ((settings->mode & ETW_MODE_SYSTEM_LOGGER) != 0) {
        return REFUSED_START_SYSTEM_LOGGER;
    }
    return settings->file[0] != '\0' ? REFUSED_START_FILE : REFUSED_START;
}

struct clash {
    const struct guid *guid;
    struct error *err;
};

static void name_clash(void *context, const char *name, const struct etw_session *session)
{
    const struct clash *clash = context;
    if (guid_equal(clash->guid, &session->guid)) {
        error_set(clash->err, ERROR_KIND_IO,
                  "the session '%.200s' has its GUID; stop that, or choose another name", name);
    }
}

/* After ETW_ALREADY_EXISTS. Says why in `err`, and returns whether another attempt may succeed. */
static bool make_way(enum session_role role, const char *name, const struct etw_session *settings,
                     struct error *err)
{
    struct etw_session found;
    uint32_t code = etw_control(name, ETW_QUERY, &found);
    if (code == ETW_NO_SUCH_SESSION) {
        error_set(err, ERROR_KIND_IO, "another session has its GUID; choose another name");
        etw_list(name_clash, &(struct clash){&settings->guid, err});
        return true;
    }
    if (code != ETW_OK) {
        refusal_explain(err, REFUSED_QUERY, code);
        return error_wrap(err, "a session of that name is running");
    }
    if (!ownership_is_ours(role, name, &found)) {
        return error_set(err, ERROR_KIND_IO,
                         "another program's session has that name; choose another name, attach "
                         "to it, or stop it with 'etwmeter sessions stop \"%.200s\"'",
                         name);
    }
    error_set(err, ERROR_KIND_IO, "an earlier etwmeter left it running, and it does not stop");
    return stop(name, &found);
}

/* Windows adjusts the settings, and tells the logger's thread only now. */
static uint32_t read_back(const char *name, struct etw_session *session, struct error *err)
{
    struct guid guid = session->guid;
    uint32_t code = etw_control(name, ETW_QUERY, session);
    if (code == ETW_OK && !guid_equal(&guid, &session->guid)) {
        code = ETW_NO_SUCH_SESSION;
    }
    if (code != ETW_OK) {
        refusal_explain(err, REFUSED_QUERY, code);
        if (code != ETW_NO_SUCH_SESSION) {
            stop(name, session);
        }
        return code;
    }
    /* Without the note it could not be told from a stranger's, and so would never be stopped. */
    code = ownership_is_legacy_name(name) ? etw_write_note(fingerprint_of(session)) : ETW_OK;
    if (code != ETW_OK) {
        error_set(err, ERROR_KIND_IO,
                  "cannot note its owner under HKLM\\SOFTWARE: Windows error %u", (unsigned)code);
        stop(name, session);
    }
    return code;
}

uint32_t ownership_start(enum session_role role, const char *name, struct etw_session *session,
                         uint64_t *handle, struct error *err)
{
    session->guid = ownership_guid(role, name);
    uint32_t code = etw_start(name, session, handle);
    for (int i = 1; code == ETW_ALREADY_EXISTS; i++) {
        if (!make_way(role, name, session, err) || i == ATTEMPTS) {
            return code;
        }
        uv_sleep(PAUSE_MS);
        code = etw_start(name, session, handle);
    }
    if (code != ETW_OK) {
        refusal_explain(err, start_call(name, session), code);
        return code;
    }
    return read_back(name, session, err);
}
