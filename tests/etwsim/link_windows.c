/* Calls to the host, over loopback. Each call in progress has a connection to itself. */
#include "shim.h"

#include <stdio.h>
#include <string.h>
#include <winsock2.h>

enum { MAX_IDLE = 64, EXIT_SIMULATOR = 99 };
enum verb { VERB_RETURN, VERB_READ, VERB_READ_TEXT, VERB_WRITE, VERB_DELIVER, VERB_REPEAT };

struct request {
    char function[48];
    uint64_t process; /* Its creation time: Wine reuses the id of a killed process at once. */
    uint32_t pid;
    uint32_t thread;
    uint64_t arguments[LINK_MAX_ARGUMENTS];
};

struct command {
    uint64_t verb;
    union {
        uint8_t *address;
        uint64_t result;
        struct {
            uint32_t rounds;
            uint32_t per_second;
        };
    };
    uint64_t size; /* With VERB_RETURN, the last error. */
};

static SRWLOCK idle_lock = SRWLOCK_INIT;
static SOCKET idle[MAX_IDLE];
static size_t idle_count;

_Noreturn void link_die(const char *cause)
{
    (void)fprintf(stderr, "etwsim: %s\n", cause);
    (void)fflush(stderr);
    TerminateProcess(GetCurrentProcess(), EXIT_SIMULATOR);
    ExitProcess(EXIT_SIMULATOR);
}

static SOCKET take_connection(void)
{
    AcquireSRWLockExclusive(&idle_lock);
    SOCKET link = idle_count > 0 ? idle[--idle_count] : INVALID_SOCKET;
    ReleaseSRWLockExclusive(&idle_lock);
    if (link != INVALID_SOCKET) {
        return link;
    }
    WSADATA version;
    WSAStartup(MAKEWORD(2, 2), &version);
    struct sockaddr_in host = {.sin_family = AF_INET, .sin_port = htons((u_short)page->port)};
    host.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    link = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(link, (const struct sockaddr *)&host, sizeof host) != 0) {
        link_die("the host does not answer");
    }
    const BOOL on = TRUE;
    setsockopt(link, IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof on);
    return link;
}

static void return_connection(SOCKET link)
{
    AcquireSRWLockExclusive(&idle_lock);
    if (idle_count < MAX_IDLE) {
        idle[idle_count++] = link;
    } else {
        closesocket(link);
    }
    ReleaseSRWLockExclusive(&idle_lock);
}

static void put(SOCKET link, const void *bytes, size_t size)
{
    if (size > 0 && send(link, bytes, (int)size, 0) != (int)size) {
        link_die("the host has gone");
    }
}

static void get(SOCKET link, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        int count = recv(link, (char *)bytes + done, (int)(size - done), 0);
        if (count <= 0) {
            link_die("the host has gone");
        }
        done += (size_t)count;
    }
}

/* Answers with a size and the bytes, or with -1 if they cannot be read. */
static void send_memory(SOCKET link, const uint8_t *address, size_t size)
{
    bool readable = !IsBadReadPtr(address, size);
    int64_t answer = readable ? (int64_t)size : -1;
    put(link, &answer, sizeof answer);
    put(link, address, readable ? size : 0);
}

/* With the terminator, or with the first unit that cannot be read. */
static size_t text_size(const uint8_t *text, size_t limit)
{
    size_t size = 0;
    while (size + 2 < limit && !IsBadReadPtr(text + size, 2) && (text[size] | text[size + 1])) {
        size += 2;
    }
    return size + 2;
}

static void receive(SOCKET link, const struct command *command)
{
    uint8_t *bytes =
        command->size <= LINK_MAX_BYTES ? HeapAlloc(GetProcessHeap(), 0, command->size) : NULL;
    if (bytes == NULL) {
        link_die("no memory for what the host sends");
    }
    get(link, bytes, command->size);
    int64_t answer = -1;
    if (command->verb == VERB_DELIVER) {
        answer = records_deliver(bytes, command->size);
    } else if (command->verb == VERB_REPEAT) {
        answer = records_repeat(bytes, command->size, command->rounds, command->per_second);
    } else if (!IsBadWritePtr(command->address, command->size)) {
        memcpy(command->address, bytes, command->size);
        answer = 0;
    }
    HeapFree(GetProcessHeap(), 0, bytes);
    put(link, &answer, sizeof answer);
}

/* Asked once, since each call to Wine's server would count as the program's own CPU time. */
static uint64_t creation_time(void)
{
    static _Atomic uint64_t known;
    if (known == 0) {
        FILETIME times[4] = {0};
        GetProcessTimes(GetCurrentProcess(), &times[0], &times[1], &times[2], &times[3]);
        known = (uint64_t)times[0].dwHighDateTime << 32 | times[0].dwLowDateTime;
    }
    return known;
}

uint64_t link_call(const char *function, const uint64_t arguments[LINK_MAX_ARGUMENTS])
{
    struct request request = {
        .process = creation_time(), .pid = GetCurrentProcessId(), .thread = GetCurrentThreadId()};
    (void)snprintf(request.function, sizeof request.function, "%s", function);
    memcpy(request.arguments, arguments, sizeof request.arguments);
    SOCKET link = take_connection();
    put(link, &request, sizeof request);

    struct command command = {0};
    for (get(link, &command, sizeof command); command.verb != VERB_RETURN;
         get(link, &command, sizeof command)) {
        if (command.verb == VERB_READ) {
            send_memory(link, command.address, command.size);
        } else if (command.verb == VERB_READ_TEXT) {
            send_memory(link, command.address, text_size(command.address, command.size));
        } else {
            receive(link, &command);
        }
    }
    return_connection(link);
    SetLastError((DWORD)command.size);
    return command.result;
}
