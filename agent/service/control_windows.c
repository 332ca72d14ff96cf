/* control_windows.c: control.h on a named pipe of messages. An answer starts with '+' or '-'.
 * libuv's pipes cannot be given an access list, nor refuse other hosts. */
#include <windows.h>

#include <sddl.h>
#include <string.h>

#include "base/mem.h"
#include "base/utf.h"
#include "base/win32.h"
#include "service/control.h"
#include "service/trust.h"

#define PIPE_NAME L"\\\\.\\pipe\\etwmeter"
#define PIPE_ACCESS "D:P(A;;GA;;;SY)(A;;GA;;;BA)"

enum { CLIENT_LIMIT_MS = 5000, AGENT_LIMIT_MS = 60000 };

/* Disconnecting discards what is unread, so the last phase waits for the client to hang up. */
enum phase { PHASE_IDLE, PHASE_LISTEN, PHASE_READ, PHASE_SERVE, PHASE_WRITE, PHASE_LINGER };

struct control {
    HANDLE pipe;
    OVERLAPPED operation;
    bool is_pending;
    enum phase phase;
    uint64_t deadline_ms;
    char request[CONTROL_MAX_REQUEST + 1];
    char answer[CONTROL_MAX_ANSWER + 1];
};

static DWORD create_pipe(struct control *control, const char *security)
{
    SECURITY_ATTRIBUTES access = {.nLength = sizeof access};
    control->pipe = INVALID_HANDLE_VALUE;
    if (ConvertStringSecurityDescriptorToSecurityDescriptorA(security, SDDL_REVISION_1,
                                                             &access.lpSecurityDescriptor, NULL)) {
        control->pipe = CreateNamedPipeW(
            PIPE_NAME, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
            PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE | PIPE_REJECT_REMOTE_CLIENTS, 1,
            sizeof control->answer, sizeof control->request, 0, &access);
    }
    DWORD code = GetLastError();
    LocalFree(access.lpSecurityDescriptor);
    return code;
}

struct control *control_open(struct error *err)
{
    struct control *control = mem_zalloc(sizeof *control);
    if (control == NULL) {
        error_no_memory(err);
        return NULL;
    }
    /* A command checks the owner: Administrators, or else the service's own account. */
    DWORD code = create_pipe(control, "O:BA" PIPE_ACCESS);
    if (control->pipe == INVALID_HANDLE_VALUE && code == ERROR_INVALID_OWNER) {
        code = create_pipe(control, PIPE_ACCESS);
    }
    if (control->pipe != INVALID_HANDLE_VALUE) {
        return control;
    }
    if (code == ERROR_ACCESS_DENIED || code == ERROR_PIPE_BUSY) {
        error_set(err, ERROR_KIND_IO, "another program has the pipe \\\\.\\pipe\\etwmeter");
    } else {
        win32_fail(err, code, "make the pipe for commands");
    }
    mem_free(control);
    return NULL;
}

static void hang_up(struct control *control)
{
    DWORD count = 0;
    if (control->is_pending) {
        CancelIoEx(control->pipe, &control->operation);
        GetOverlappedResult(control->pipe, &control->operation, &count, TRUE);
    }
    DisconnectNamedPipe(control->pipe);
    control->is_pending = false;
    control->phase = PHASE_IDLE;
}

/* `is_done` is what the call that began the phase returned. */
static void enter(struct control *control, enum phase phase, BOOL is_done)
{
    control->is_pending = is_done || GetLastError() == ERROR_IO_PENDING;
    control->phase = phase;
    control->deadline_ms = GetTickCount64() + CLIENT_LIMIT_MS;
    if (!control->is_pending) {
        hang_up(control);
    }
}

static void start_reading(struct control *control, enum phase phase)
{
    enter(
        control, phase,
        ReadFile(control->pipe, control->request, CONTROL_MAX_REQUEST, NULL, &control->operation));
}

static void start_listening(struct control *control)
{
    BOOL is_done = ConnectNamedPipe(control->pipe, &control->operation);
    if (!is_done && GetLastError() == ERROR_PIPE_CONNECTED) {
        start_reading(control, PHASE_READ);
    } else {
        enter(control, PHASE_LISTEN, is_done);
    }
}

static void finish_phase(struct control *control)
{
    DWORD count = 0;
    bool ok = GetOverlappedResult(control->pipe, &control->operation, &count, FALSE);
    control->is_pending = false;
    if (!ok || control->phase == PHASE_LINGER) {
        hang_up(control);
    } else if (control->phase == PHASE_READ) {
        control->request[count] = '\0';
        control->phase = PHASE_SERVE;
    } else {
        start_reading(control, control->phase == PHASE_LISTEN ? PHASE_READ : PHASE_LINGER);
    }
}

const char *control_take(struct control *control)
{
    if (control == NULL || control->phase == PHASE_SERVE) {
        return NULL;
    }
    if (control->phase == PHASE_IDLE) {
        start_listening(control);
    }
    while (control->is_pending && HasOverlappedIoCompleted(&control->operation)) {
        finish_phase(control);
    }
    if (control->is_pending && control->phase != PHASE_LISTEN &&
        GetTickCount64() > control->deadline_ms) {
        hang_up(control);
    }
    return control->phase == PHASE_SERVE ? control->request : NULL;
}

void control_answer(struct control *control, bool is_done, const char *text)
{
    size_t length = utf8_cut(text, strlen(text), CONTROL_MAX_ANSWER);
    control->answer[0] = is_done ? '+' : '-';
    memcpy(control->answer + 1, text, length);
    enter(control, PHASE_WRITE,
          WriteFile(control->pipe, control->answer, (DWORD)length + 1, NULL, &control->operation));
}

void control_close(struct control *control)
{
    if (control != NULL) {
        hang_up(control);
        CloseHandle(control->pipe);
        mem_free(control);
    }
}

/* Whoever holds the pipe learns who asks, but cannot act as that administrator. */
static HANDLE connect_to_agent(void)
{
    uint64_t deadline_ms = GetTickCount64() + AGENT_LIMIT_MS;
    for (;;) {
        HANDLE pipe = CreateFileW(
            PIPE_NAME, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
            FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
        if (pipe != INVALID_HANDLE_VALUE || GetLastError() != ERROR_PIPE_BUSY ||
            GetTickCount64() > deadline_ms) {
            return pipe;
        }
        WaitNamedPipeW(PIPE_NAME, 1000);
    }
}

static bool exchange(HANDLE pipe, const char *request, char *answer, DWORD *count,
                     struct error *err)
{
    DWORD mode = PIPE_READMODE_MESSAGE;
    OVERLAPPED operation = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    char line[CONTROL_MAX_REQUEST + 1];
    (void)snprintf(line, sizeof line, "%s", request);
    bool ok = operation.hEvent != NULL && SetNamedPipeHandleState(pipe, &mode, NULL, NULL) &&
              (TransactNamedPipe(pipe, line, (DWORD)strlen(line), answer, CONTROL_MAX_ANSWER + 1,
                                 NULL, &operation) ||
               GetLastError() == ERROR_IO_PENDING);
    bool is_late = ok && WaitForSingleObject(operation.hEvent, AGENT_LIMIT_MS) != WAIT_OBJECT_0;
    if (is_late) {
        CancelIoEx(pipe, &operation);
    }
    ok = ok && GetOverlappedResult(pipe, &operation, count, TRUE) && *count > 0;
    if (!ok) {
        win32_fail(err, is_late ? ERROR_TIMEOUT : GetLastError(), "the agent did not answer");
    }
    CloseHandle(operation.hEvent);
    return ok;
}

enum control_outcome control_ask(const char *request, struct buffer *answer, struct error *err)
{
    HANDLE pipe = connect_to_agent();
    if (pipe == INVALID_HANDLE_VALUE && GetLastError() == ERROR_FILE_NOT_FOUND) {
        error_set(err, ERROR_KIND_IO, "no agent is running on this host");
        return CONTROL_NO_AGENT;
    }
    if (pipe == INVALID_HANDLE_VALUE) {
        win32_fail(err, GetLastError(), "reach the agent");
        return CONTROL_FAILED;
    }
    char message[CONTROL_MAX_ANSWER + 1];
    DWORD count = 0;
    bool ok = (trust_check_owner(pipe, err) || error_wrap(err, "the pipe is not the agent's")) &&
              exchange(pipe, request, message, &count, err);
    CloseHandle(pipe);
    if (!ok) {
        return CONTROL_FAILED;
    }
    buffer_append(answer, message + 1, count - 1);
    return message[0] == '+' ? CONTROL_DONE : CONTROL_REFUSED;
}
