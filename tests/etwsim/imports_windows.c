/* The DLL's entry: it exports TDH's functions, and repoints the executable's other imports. */
#include "shim.h"

#include <string.h>
#include <wchar.h>

const volatile struct page *page;

/* On x64 the caller owns the argument slots, so one signature serves every function. The host
 * ignores the slots, and the upper halves of slots, that a function does not have. */
#define FORWARD(linkage, symbol, name)                                                        \
    linkage uint64_t symbol(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,       \
                            uint64_t f, uint64_t g, uint64_t h);                              \
    linkage uint64_t symbol(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,       \
                            uint64_t f, uint64_t g, uint64_t h)                               \
    {                                                                                         \
        return link_call(name, (const uint64_t[LINK_MAX_ARGUMENTS]){a, b, c, d, e, f, g, h}); \
    }
#define EXPORT(name) FORWARD(__declspec(dllexport), name, #name)
#define DEFINE(name) FORWARD(static, forward_##name, #name)
#define ROW(name) {#name, (void (*)(void))forward_##name},

#define FORWARDED(X)         \
    X(StartTraceW)           \
    X(ControlTraceW)         \
    X(QueryAllTracesW)       \
    X(EnableTraceEx2)        \
    X(EnumerateTraceGuidsEx) \
    X(TraceSetInformation)   \
    X(TraceQueryInformation) \
    X(OpenTraceW)            \
    X(ProcessTrace)          \
    X(CloseTrace)            \
    X(EventRegister)         \
    X(EventUnregister)       \
    X(EventSetInformation)   \
    X(EventWrite)            \
    X(EventWriteTransfer)    \
    X(AdjustTokenPrivileges) \
    X(CheckTokenMembership)  \
    X(GetActiveProcessorCount)

EXPORT(TdhGetEventInformation)
EXPORT(TdhGetEventMapInformation)
EXPORT(TdhEnumerateProviders)
EXPORT(TdhEnumerateProviderFieldInformation)
EXPORT(TdhEnumerateManifestProviderEvents)
EXPORT(TdhGetManifestEventInformation)
FORWARDED(DEFINE)

/* Wine takes recovery actions and forgets them, so the host notes them on their way. */
static BOOL WINAPI configure_service(SC_HANDLE service, DWORD level, void *setting)
{
    link_call("ChangeServiceConfig2W",
              (const uint64_t[LINK_MAX_ARGUMENTS]){level, (uintptr_t)setting});
    return ChangeServiceConfig2W(service, level, setting);
}

static const struct replacement {
    const char *name;
    void (*function)(void);
} replacements[] = {{"QueryPerformanceCounter", (void (*)(void))clock_counter},
                    {"QueryPerformanceFrequency", (void (*)(void))clock_frequency},
                    {"GetSystemTimePreciseAsFileTime", (void (*)(void))clock_wall},
                    {"GetSystemTimeAsFileTime", (void (*)(void))clock_wall},
                    {"QueryUnbiasedInterruptTime", (void (*)(void))clock_unbiased},
                    {"GetTickCount64", (void (*)(void))clock_tick_count},
                    {"ChangeServiceConfig2W", (void (*)(void))configure_service},
                    FORWARDED(ROW)};

static void repoint(const char *library, const char *name, IMAGE_THUNK_DATA *slot)
{
    for (size_t i = 0; i < ARRAYSIZE(replacements); i++) {
        if (strcmp(name, replacements[i].name) != 0) {
            continue;
        }
        DWORD protection = 0;
        if (!VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &protection)) {
            link_die("an import slot cannot be written");
        }
        slot->u1.Function = (uintptr_t)replacements[i].function;
        VirtualProtect(slot, sizeof *slot, protection, &protection);
        return;
    }
    /* Wine's own would report success and do nothing. */
    if (_stricmp(library, "advapi32.dll") == 0 &&
        (strstr(name, "Trace") != NULL || strncmp(name, "Event", strlen("Event")) == 0)) {
        link_die("the program imports an ETW function that is not simulated");
    }
}

static void *at(size_t offset)
{
    return (char *)GetModuleHandleW(NULL) + offset;
}

static void repoint_imports(void)
{
    const IMAGE_DOS_HEADER *start = at(0);
    const IMAGE_NT_HEADERS *headers = at((size_t)start->e_lfanew);
    const IMAGE_IMPORT_DESCRIPTOR *library =
        at(headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress);
    for (; library->Name != 0; library++) {
        const IMAGE_THUNK_DATA *names = at(library->OriginalFirstThunk);
        IMAGE_THUNK_DATA *slots = at(library->FirstThunk);
        for (size_t i = 0; names[i].u1.AddressOfData != 0; i++) {
            if (!IMAGE_SNAP_BY_ORDINAL(names[i].u1.Ordinal)) {
                repoint(at(library->Name),
                        at(names[i].u1.AddressOfData + offsetof(IMAGE_IMPORT_BY_NAME, Name)),
                        &slots[i]);
            }
        }
    }
}

static void map_page(HINSTANCE self)
{
    static const wchar_t name[] = L"etwsim.page";
    wchar_t path[1024 + ARRAYSIZE(name)] = {0};
    GetModuleFileNameW(self, path, 1024);
    wmemcpy(wcsrchr(path, L'\\') + 1, name, ARRAYSIZE(name));
    HANDLE file = CreateFileW(path, GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    /* Wine is sure to share a view with other processes only if it is writable. */
    HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READWRITE, 0, 0, NULL);
    page = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0);
    if (page == NULL) {
        link_die("there is no etwsim.page beside tdh.dll");
    }
    CloseHandle(mapping);
    CloseHandle(file);
}

BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *reserved);
BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void *reserved)
{
    (void)reserved;
    if (reason == DLL_PROCESS_ATTACH) {
        map_page(self);
        repoint_imports();
    }
    return TRUE;
}
