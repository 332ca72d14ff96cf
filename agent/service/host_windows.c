/* host_windows.c: host.h. The handler runs on the thread that called host_run. */
#include <windows.h>

#include <stdatomic.h>

#include "base/win32.h"
#include "service/host.h"
#include "service/manager.h"

/* Above the time that sessions get to drain and a receiver to take the rest. */
enum { STOP_HINT_MS = 20000 };

static int (*service_body)(void);
static SERVICE_STATUS_HANDLE status_handle;
static atomic_bool is_stopping;
static SRWLOCK state_lock = SRWLOCK_INIT;
static DWORD state = SERVICE_START_PENDING;

/* Nothing may follow SERVICE_STOPPED, though a stop can be asked for while the body fails. */
static void report_state(DWORD next, int exit_code)
{
    SERVICE_STATUS status = {
        .dwServiceType = SERVICE_WIN32_OWN_PROCESS,
        .dwCurrentState = next,
        .dwControlsAccepted =
            next == SERVICE_RUNNING ? SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_PRESHUTDOWN : 0,
        .dwWin32ExitCode = exit_code == 0 ? NO_ERROR : ERROR_SERVICE_SPECIFIC_ERROR,
        .dwServiceSpecificExitCode = (DWORD)exit_code,
        .dwCheckPoint = next == SERVICE_STOP_PENDING,
        .dwWaitHint = next == SERVICE_STOP_PENDING ? STOP_HINT_MS : 0,
    };
    AcquireSRWLockExclusive(&state_lock);
    if (state != SERVICE_STOPPED) {
        state = next;
        SetServiceStatus(status_handle, &status);
    }
    ReleaseSRWLockExclusive(&state_lock);
}

/* It stops ahead of a shutdown, while the network and a local Collector still work. */
static DWORD WINAPI on_control(DWORD control, DWORD type, void *data, void *context)
{
    (void)type, (void)data, (void)context;
    if (control == SERVICE_CONTROL_STOP || control == SERVICE_CONTROL_PRESHUTDOWN) {
        report_state(SERVICE_STOP_PENDING, 0);
        atomic_store(&is_stopping, true);
        return NO_ERROR;
    }
    return control == SERVICE_CONTROL_INTERROGATE ? NO_ERROR : ERROR_CALL_NOT_IMPLEMENTED;
}

static void WINAPI on_start(DWORD count, WCHAR **arguments)
{
    (void)count, (void)arguments;
    status_handle = RegisterServiceCtrlHandlerExW(L"" SERVICE_NAME, on_control, NULL);
    if (status_handle == NULL) {
        ExitProcess(GetLastError());
    }
    manager_note_failure("");
    report_state(SERVICE_RUNNING, 0);
    int exit_code = service_body();
    report_state(SERVICE_STOPPED, host_is_stopping() ? 0 : exit_code);
}

bool host_run(int (*body)(void), struct error *err)
{
    static WCHAR name[] = L"" SERVICE_NAME;
    const SERVICE_TABLE_ENTRYW services[] = {{name, on_start}, {NULL, NULL}};
    service_body = body;
    if (StartServiceCtrlDispatcherW(services)) {
        return true;
    }
    DWORD code = GetLastError();
    if (code == ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) {
        return error_set(err, ERROR_KIND_USAGE,
                         "'service run' is for the service manager; use 'service start', or 'run' "
                         "in a console");
    }
    return win32_fail(err, code, "reach the service manager");
}

bool host_is_stopping(void)
{
    return atomic_load(&is_stopping);
}

void host_report(enum log_level level, const char *message)
{
    /* The event ids are those of cmake/messages.mc. */
    static const struct {
        WORD type;
        DWORD id;
    } kinds[] = {[LOG_INFO] = {EVENTLOG_INFORMATION_TYPE, 1},
                 [LOG_WARNING] = {EVENTLOG_WARNING_TYPE, 2},
                 [LOG_ERROR] = {EVENTLOG_ERROR_TYPE, 3}};
    WCHAR wide[LOG_MAX_MESSAGE];
    const WCHAR *texts[] = {wide};
    HANDLE source = RegisterEventSourceW(NULL, L"" SERVICE_NAME);
    if (source != NULL) {
        if (win32_widen(message, wide, ARRAYSIZE(wide))) {
            ReportEventW(source, kinds[level].type, 0, kinds[level].id, NULL, 1, 0, texts, NULL);
        }
        DeregisterEventSource(source);
    }
}
