/* Makes the calls that the simulator's own tests ask for. It first prints the addresses of its
 * memory and of its two callbacks, then answers each line of standard input with one line.
 *
 *   put OFFSET HEX        fills memory
 *   get OFFSET SIZE       prints memory
 *   consume HANDLE        calls ProcessTrace on a thread, which prints to standard error
 *   FUNCTION NUMBER...    prints the result and the last error
 */
#include <windows.h>

#include <evntrace.h>

#include <evntcons.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tdh.h>

ULONG WINAPI TdhEnumerateManifestProviderEvents(GUID *provider, void *buffer, ULONG *size);
ULONG WINAPI TdhGetManifestEventInformation(GUID *provider, EVENT_DESCRIPTOR *event, void *buffer,
                                            ULONG *size);

typedef uint64_t any_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                              uint64_t);

static uint8_t memory[4 * 1024 * 1024];
static _Thread_local const uint8_t *stale_payload;

static void print_hex(FILE *out, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        (void)fprintf(out, "%02x", ((const uint8_t *)bytes)[i]);
    }
}

/* Shows what a consumer would find if it kept a pointer to the last payload. */
static void print_stale(void)
{
    if (stale_payload == NULL) {
        return;
    }
    if (IsBadReadPtr(stale_payload, 1)) {
        (void)fputs("stale gone\n", stderr);
    } else {
        (void)fprintf(stderr, "stale %02x\n", *stale_payload);
    }
    stale_payload = NULL;
}

static void WINAPI on_record(EVENT_RECORD *record)
{
    print_stale();
    stale_payload = record->UserData;
    LARGE_INTEGER now;
    QueryPerformanceCounter(&now);
    (void)fprintf(stderr, "event %lld ", now.QuadPart);
    print_hex(stderr, record, sizeof *record);
    (void)fputc(' ', stderr);
    print_hex(stderr, record->UserData, record->UserDataLength);
    for (size_t i = 0; i < record->ExtendedDataCount; i++) {
        const EVENT_HEADER_EXTENDED_DATA_ITEM *item = &record->ExtendedData[i];
        const void *data = NULL;
        memcpy(&data, &item->DataPtr, sizeof data);
        (void)fprintf(stderr, " %u:", item->ExtType);
        print_hex(stderr, data, item->DataSize);
    }
    (void)fputc('\n', stderr);
}

/* A consumer with a context asks to stop. */
static ULONG WINAPI on_buffer(EVENT_TRACE_LOGFILEW *logfile)
{
    print_stale();
    (void)fflush(stderr);
    return logfile->Context == NULL;
}

static DWORD WINAPI consume(void *handle)
{
    (void)fprintf(stderr, "returned %lu\n", ProcessTrace(handle, 1, NULL, NULL));
    (void)fflush(stderr);
    return 0;
}

#define ROW(name)                     \
    {                                 \
#name, (void (*)(void))(name) \
    }

static void call(const char *name, const uint64_t *a)
{
    const struct {
        const char *name;
        void (*function)(void);
    } rows[] = {
        ROW(StartTraceW),
        ROW(ControlTraceW),
        ROW(QueryAllTracesW),
        ROW(EnableTraceEx2),
        ROW(EnumerateTraceGuidsEx),
        ROW(TraceSetInformation),
        ROW(TraceQueryInformation),
        ROW(OpenTraceW),
        ROW(ProcessTrace),
        ROW(CloseTrace),
        ROW(EventRegister),
        ROW(EventUnregister),
        ROW(EventSetInformation),
        ROW(EventWrite),
        ROW(EventWriteTransfer),
        ROW(TdhGetEventInformation),
        ROW(TdhEnumerateProviders),
        ROW(TdhEnumerateManifestProviderEvents),
        ROW(TdhGetManifestEventInformation),
        ROW(AdjustTokenPrivileges),
        ROW(CheckTokenMembership),
        ROW(GetActiveProcessorCount),
        ROW(QueryPerformanceCounter),
        ROW(QueryPerformanceFrequency),
        ROW(GetSystemTimePreciseAsFileTime),
        ROW(GetSystemTimeAsFileTime),
    };
    for (size_t i = 0; i < ARRAYSIZE(rows); i++) {
        if (strcmp(name, rows[i].name) == 0) {
            uint64_t result =
                ((any_function *)rows[i].function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
            DWORD error = GetLastError();
            printf("%" PRIu64 " %lu", result, error);
        }
    }
}

static void put(char *arguments)
{
    char *hex = NULL;
    uint8_t *next = memory + strtoull(arguments, &hex, 10);
    for (hex++; hex[0] != '\n'; hex += 2) {
        *next++ = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    }
}

static void obey(const char *verb, char *arguments)
{
    static TRACEHANDLE handles[64];
    static size_t handle_count;
    if (strcmp(verb, "put") == 0) {
        put(arguments);
        return;
    }
    uint64_t numbers[8];
    for (size_t i = 0; i < ARRAYSIZE(numbers); i++) {
        numbers[i] = strtoull(arguments, &arguments, 10);
    }
    if (strcmp(verb, "get") == 0) {
        print_hex(stdout, memory + numbers[0], numbers[1]);
    } else if (strcmp(verb, "consume") == 0) {
        TRACEHANDLE *handle = &handles[handle_count++ % ARRAYSIZE(handles)];
        *handle = numbers[0];
        CloseHandle(CreateThread(NULL, 0, consume, handle, 0, NULL));
    } else {
        call(verb, numbers);
    }
}

int main(void)
{
    static char line[64 * 1024];
    static char events[64 * 1024];
    (void)setvbuf(stderr, events, _IOFBF, sizeof events);
    printf("%" PRIuPTR " %" PRIuPTR " %" PRIuPTR "\n", (uintptr_t)memory, (uintptr_t)on_record,
           (uintptr_t)on_buffer);
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin) != NULL) {
        char *space = line + strcspn(line, " ");
        *space = '\0';
        obey(line, space + 1);
        putchar('\n');
    }
    return 0;
}
