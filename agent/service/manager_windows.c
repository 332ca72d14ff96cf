/* manager_windows.c: the calls of manager.h. */
#include <windows.h>

#include <shlobj.h>

#include "base/win32.h"
#include "service/manager.h"
#include "service/trust.h"

#define NAME L"" SERVICE_NAME
#define SERVICES_KEY L"SYSTEM\\CurrentControlSet\\Services\\"
#define SOURCE_KEY SERVICES_KEY L"EventLog\\Application\\" NAME
#define STATE_KEY SERVICES_KEY NAME L"\\Parameters"
#define FAILURE_VALUE L"LastFailure"

/* NOLINTNEXTLINE(performance-no-int-to-ptr): Windows defines it so. */
static struct HKEY__ *const machine = HKEY_LOCAL_MACHINE;

bool manager_find_home(char *path, size_t size, struct error *err)
{
    WCHAR wide[MAX_PATH];
    char folder[3 * MAX_PATH];
    HRESULT code = SHGetFolderPathW(NULL, CSIDL_COMMON_APPDATA, NULL, SHGFP_TYPE_CURRENT, wide);
    if (code != S_OK) {
        return win32_fail(err, (uint32_t)code, "find ProgramData");
    }
    (void)snprintf(path, size, "%s\\" SERVICE_NAME, win32_narrow(wide, folder, sizeof folder));
    return true;
}

bool manager_find_program(char *path, size_t size, struct error *err)
{
    WCHAR wide[TRUST_MAX_PATH];
    DWORD length = GetModuleFileNameW(NULL, wide, ARRAYSIZE(wide));
    if (length == 0 || length >= ARRAYSIZE(wide)) {
        return win32_fail(err, GetLastError(), "find this program's file");
    }
    win32_narrow(wide, path, size);
    return true;
}

/* On failure the last error says why. */
static SC_HANDLE open_service(DWORD rights)
{
    SC_HANDLE manager = OpenSCManagerW(NULL, NULL, SC_MANAGER_CONNECT);
    if (manager == NULL) {
        return NULL;
    }
    SC_HANDLE service = OpenServiceW(manager, NAME, rights);
    DWORD code = GetLastError();
    CloseServiceHandle(manager);
    SetLastError(code);
    return service;
}

/* Releases `service`, and returns the code of the call that gave `ok`. */
static DWORD finish(SC_HANDLE service, bool ok)
{
    DWORD code = ok ? ERROR_SUCCESS : GetLastError();
    if (service != NULL) {
        CloseServiceHandle(service);
    }
    return code;
}

static bool configure(SC_HANDLE service)
{
    static WCHAR purpose[] = L"Turns Event Tracing for Windows into metrics, spans and logs.";
    /* Windows takes every other privilege away. The second is for sampling the CPU. */
    static WCHAR privileges[] = L"SeChangeNotifyPrivilege\0SeSystemProfilePrivilege\0";
    /* The last is repeated for as long as it fails. */
    SC_ACTION restarts[] = {
        {SC_ACTION_RESTART, 5000}, {SC_ACTION_RESTART, 15000}, {SC_ACTION_RESTART, 60000}};
    SERVICE_FAILURE_ACTIONSW recovery = {
        .dwResetPeriod = 86400, .cActions = ARRAYSIZE(restarts), .lpsaActions = restarts};
    const struct {
        DWORD kind;
        void *value;
    } settings[] = {
        {SERVICE_CONFIG_DESCRIPTION, &(SERVICE_DESCRIPTIONW){purpose}},
        {SERVICE_CONFIG_FAILURE_ACTIONS, &recovery},
        {SERVICE_CONFIG_FAILURE_ACTIONS_FLAG, &(SERVICE_FAILURE_ACTIONS_FLAG){TRUE}},
        {SERVICE_CONFIG_SERVICE_SID_INFO, &(SERVICE_SID_INFO){SERVICE_SID_TYPE_UNRESTRICTED}},
        {SERVICE_CONFIG_REQUIRED_PRIVILEGES_INFO, &(SERVICE_REQUIRED_PRIVILEGES_INFOW){privileges}},
        {SERVICE_CONFIG_PRESHUTDOWN_INFO, &(SERVICE_PRESHUTDOWN_INFO){20000}},
    };
    for (size_t i = 0; i < ARRAYSIZE(settings); i++) {
        /* Wine knows only some of them. */
        if (!ChangeServiceConfig2W(service, settings[i].kind, settings[i].value) &&
            GetLastError() != ERROR_INVALID_LEVEL && GetLastError() != RPC_S_INVALID_TAG) {
            return false;
        }
    }
    return true;
}

static DWORD create(const WCHAR *command)
{
    SC_HANDLE manager = OpenSCManagerW(NULL, NULL, SC_MANAGER_CREATE_SERVICE);
    if (manager == NULL) {
        return GetLastError();
    }
    SC_HANDLE service = CreateServiceW(manager, NAME, NAME, SERVICE_ALL_ACCESS,
                                       SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START,
                                       SERVICE_ERROR_NORMAL, command, NULL, NULL, NULL, NULL, NULL);
    DWORD code = service != NULL && configure(service) ? ERROR_SUCCESS : GetLastError();
    if (service != NULL) {
        if (code != ERROR_SUCCESS) {
            DeleteService(service);
        }
        CloseServiceHandle(service);
    }
    CloseServiceHandle(manager);
    return code;
}

static DWORD write_text(const WCHAR *key, const WCHAR *name, DWORD type, const WCHAR *text)
{
    return (DWORD)RegSetKeyValueW(machine, key, name, type, text,
                                  (DWORD)((wcslen(text) + 1) * sizeof *text));
}

static DWORD register_source(const WCHAR *program)
{
    DWORD types = EVENTLOG_ERROR_TYPE | EVENTLOG_WARNING_TYPE | EVENTLOG_INFORMATION_TYPE;
    DWORD code = write_text(SOURCE_KEY, L"EventMessageFile", REG_EXPAND_SZ, program);
    return code != ERROR_SUCCESS ? code
                                 : (DWORD)RegSetKeyValueW(machine, SOURCE_KEY, L"TypesSupported",
                                                          REG_DWORD, &types, sizeof types);
}

bool manager_install(const char *program, struct error *err)
{
    char line[TRUST_MAX_PATH + 16];
    WCHAR command[sizeof line];
    WCHAR file[TRUST_MAX_PATH];
    (void)snprintf(line, sizeof line, "\"%s\" service run", program);
    if (!win32_widen(line, command, ARRAYSIZE(command)) ||
        !win32_widen(program, file, ARRAYSIZE(file))) {
        return win32_fail(err, GetLastError(), program);
    }
    SC_HANDLE service = open_service(SERVICE_CHANGE_CONFIG);
    DWORD code =
        finish(service, service != NULL &&
                            ChangeServiceConfigW(service, SERVICE_NO_CHANGE, SERVICE_NO_CHANGE,
                                                 SERVICE_NO_CHANGE, command, NULL, NULL, NULL, NULL,
                                                 NULL, NULL));
    code = code == ERROR_SERVICE_DOES_NOT_EXIST ? create(command) : code;
    code = code == ERROR_SUCCESS ? register_source(file) : code;
    return code == ERROR_SUCCESS || win32_fail(err, code, "install the service");
}

bool manager_uninstall(struct error *err)
{
    SC_HANDLE service = open_service(DELETE);
    DWORD code = finish(service, service != NULL && DeleteService(service));
    if (code != ERROR_SUCCESS && code != ERROR_SERVICE_DOES_NOT_EXIST &&
        code != ERROR_SERVICE_MARKED_FOR_DELETE) {
        return win32_fail(err, code, "remove the service");
    }
    RegDeleteKeyW(machine, SOURCE_KEY);
    return true;
}

static bool has_left_a_reason(void)
{
    struct manager_status status;
    struct error ignored;
    return manager_query(&status, &ignored) && status.failure[0] != '\0';
}

/* A service that gives up quickly can fail StartService itself, with a code that says less than the
 * reason that it leaves. An older reason is cleared first, so as not to be taken for that. */
bool manager_start(struct error *err)
{
    SC_HANDLE service = open_service(SERVICE_START);
    bool is_cleared =
        service != NULL && write_text(STATE_KEY, FAILURE_VALUE, REG_SZ, L"") == ERROR_SUCCESS;
    DWORD code = finish(service, service != NULL && StartServiceW(service, 0, NULL));
    return code == ERROR_SUCCESS || code == ERROR_SERVICE_ALREADY_RUNNING ||
           (is_cleared && has_left_a_reason()) || win32_fail(err, code, "start the service");
}

bool manager_stop(struct error *err)
{
    SERVICE_STATUS status;
    SC_HANDLE service = open_service(SERVICE_STOP);
    DWORD code =
        finish(service, service != NULL && ControlService(service, SERVICE_CONTROL_STOP, &status));
    /* The pipe to a service that has just died is closed. */
    return code == ERROR_SUCCESS || code == ERROR_SERVICE_NOT_ACTIVE || code == ERROR_NO_DATA ||
           code == ERROR_SERVICE_CANNOT_ACCEPT_CTRL || win32_fail(err, code, "stop the service");
}

static enum manager_state state_of(DWORD state)
{
    switch (state) {
    case SERVICE_STOPPED:
        return MANAGER_STOPPED;
    case SERVICE_START_PENDING:
        return MANAGER_STARTING;
    case SERVICE_STOP_PENDING:
        return MANAGER_STOPPING;
    default:
        return MANAGER_RUNNING;
    }
}

bool manager_query(struct manager_status *status, struct error *err)
{
    SERVICE_STATUS_PROCESS found = {0};
    DWORD size = 0;
    *status = (struct manager_status){.state = MANAGER_ABSENT};
    SC_HANDLE service = open_service(SERVICE_QUERY_STATUS);
    DWORD code = finish(service, service != NULL &&
                                     QueryServiceStatusEx(service, SC_STATUS_PROCESS_INFO,
                                                          (BYTE *)&found, sizeof found, &size));
    if (code != ERROR_SUCCESS) {
        return code == ERROR_SERVICE_DOES_NOT_EXIST || win32_fail(err, code, "query the service");
    }
    /* Wine goes on calling a service running after its process has died. */
    bool has_died = found.dwCurrentState == SERVICE_RUNNING && found.dwProcessId == 0;
    status->state = has_died ? MANAGER_STOPPED : state_of(found.dwCurrentState);
    status->pid = found.dwProcessId;
    WCHAR failure[sizeof status->failure];
    size = sizeof failure;
    if (RegGetValueW(machine, STATE_KEY, FAILURE_VALUE, RRF_RT_REG_SZ, NULL, failure, &size) ==
        ERROR_SUCCESS) {
        win32_narrow(failure, status->failure, sizeof status->failure);
    }
    return true;
}

void manager_note_failure(const char *reason)
{
    WCHAR wide[sizeof((struct manager_status){0}).failure];
    if (win32_widen(reason, wide, ARRAYSIZE(wide))) {
        (void)write_text(STATE_KEY, FAILURE_VALUE, REG_SZ, wide);
    }
}
