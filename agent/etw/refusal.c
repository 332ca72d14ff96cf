#include "etw/refusal.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "etw/session_options.h"

/* Of the 8 slots for system loggers, Windows keeps 2 for loggers of its own. */
enum { OPEN_SYSTEM_LOGGER_SLOTS = 6, LINE_BYTES = 440, NAME_BYTES = 80 };

#define ANY_ACCOUNT "run as an administrator or as a member of Performance Log Users"
#define ADMINISTRATOR "run as an administrator or as LocalSystem"

static const char *const missing_rights[] = {
    [REFUSED_START] = "TRACELOG_CREATE_REALTIME; " ANY_ACCOUNT,
    [REFUSED_START_FILE] = "TRACELOG_CREATE_ONDISK; " ANY_ACCOUNT,
    [REFUSED_START_SYSTEM_LOGGER] =
        "TRACELOG_ACCESS_KERNEL_LOGGER, which kernel events need; " ADMINISTRATOR,
    [REFUSED_START_LEGACY_LOGGER] =
        "TRACELOG_ACCESS_KERNEL_LOGGER, which kernel events need; " ADMINISTRATOR,
    [REFUSED_QUERY] = "WMIGUID_QUERY on this session; " ANY_ACCOUNT,
    [REFUSED_CONSUME] = "TRACELOG_ACCESS_REALTIME on this session; " ANY_ACCOUNT
                        " (a protected session refuses both)",
    [REFUSED_ENABLE] = "TRACELOG_GUID_ENABLE on this provider; " ADMINISTRATOR
                       " (a few providers serve only protected processes)",
    [REFUSED_CONTROL] = "TRACELOG_GUID_ENABLE on this session; " ADMINISTRATOR,
};

struct holders {
    struct error *err;
    bool only_system_loggers;
    bool has_overflowed;
    size_t system_loggers;
    size_t length;
    char line[LINE_BYTES + NAME_BYTES + 8];
};

static bool is_system_logger(const char *name, const struct etw_session *session)
{
    return (session->mode & ETW_MODE_SYSTEM_LOGGER) != 0 ||
           text_equal_nocase(name, SESSION_LEGACY_KERNEL_NAME);
}

static void count_holder(void *context, const char *name, const struct etw_session *session)
{
    struct holders *holders = context;
    holders->system_loggers += is_system_logger(name, session);
}

static void end_line(struct holders *holders)
{
    text_make_printable(holders->line);
    if (holders->has_overflowed) {
        log_info("session slots are also held by %s", holders->line);
    } else {
        error_append(holders->err,
                     "; stop one with 'etwmeter sessions stop NAME'. The slots are held by %s",
                     holders->line);
    }
    holders->has_overflowed = true;
    holders->length = 0;
}

static void name_holder(void *context, const char *name, const struct etw_session *session)
{
    struct holders *holders = context;
    if (holders->only_system_loggers && !is_system_logger(name, session)) {
        return;
    }
    if (holders->length >= LINE_BYTES) {
        end_line(holders);
    }
    int length = snprintf(holders->line + holders->length, sizeof holders->line - holders->length,
                          "%s%.*s", holders->length > 0 ? ", " : "", NAME_BYTES, name);
    holders->length += (size_t)length;
}

static bool explain_no_slot(struct error *err, bool wants_system_logger)
{
    struct holders holders = {.err = err};
    etw_list(count_holder, &holders);
    holders.only_system_loggers =
        wants_system_logger && holders.system_loggers >= OPEN_SYSTEM_LOGGER_SLOTS;
    error_set(err, ERROR_KIND_IO, "Windows has no free %s slot, or no memory for the buffers",
              wants_system_logger ? "session or system logger" : "session");
    etw_list(name_holder, &holders);
    if (holders.length > 0) {
        end_line(&holders);
    }
    return false;
}

bool refusal_explain(struct error *err, enum refused_call call, uint32_t code)
{
    switch (code) {
    case ETW_ACCESS_DENIED:
        return error_set(err, ERROR_KIND_IO, "access denied: this account lacks the right %s",
                         missing_rights[call]);
    case ETW_PRIVILEGE_NOT_HELD:
        return error_set(err, ERROR_KIND_IO,
                         "this account lacks SeSystemProfilePrivilege; grant it 'Profile system "
                         "performance', or " ADMINISTRATOR);
    case ETW_NO_RESOURCES:
        if (call == REFUSED_ENABLE) {
            return error_set(err, ERROR_KIND_IO,
                             "8 sessions have it enabled already, which is Windows' limit");
        }
        if (call <= REFUSED_START_LEGACY_LOGGER) {
            return explain_no_slot(err, call == REFUSED_START_SYSTEM_LOGGER);
        }
        return error_set(err, ERROR_KIND_IO, "Windows is out of resources");
    case ETW_NO_SUCH_FOLDER:
        return error_set(err, ERROR_KIND_IO, "Windows does not find the file's folder");
    case ETW_BAD_PATH:
        return error_set(err, ERROR_KIND_IO,
                         "another session writes that file, or its path is not valid");
    case ETW_DISK_FULL:
        return error_set(err, ERROR_KIND_IO,
                         "the disk has less room than the file's maximum size, plus 200 MB on the "
                         "system drive; lower --max-size");
    case ETW_NO_MEMORY:
        return error_set(err, ERROR_KIND_IO, "Windows has not enough memory");
    case ETW_NO_SUCH_SESSION:
        return error_set(err, ERROR_KIND_IO, "it is not running");
    case ETW_INVALID_PARAMETER:
        return error_set(err, ERROR_KIND_IO, "Windows refused the settings (error 87)");
    default:
        return error_set(err, ERROR_KIND_IO, "Windows error %" PRIu32, code);
    }
}
