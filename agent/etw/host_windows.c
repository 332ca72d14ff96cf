/* host_windows.c: the calls of api.h about the machine and this process. */
#include <windows.h>

#include "etw/api.h"

static const WCHAR note_key[] = L"SOFTWARE\\etwmeter-kernel-logger";
static const WCHAR note_value[] = L"Fingerprint";

bool etw_is_available(void)
{
    return true;
}

uint32_t etw_cpu_count(void)
{
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

int64_t etw_counter(void)
{
    LARGE_INTEGER counter;
    QueryPerformanceCounter(&counter);
    return counter.QuadPart;
}

int64_t etw_counter_hz(void)
{
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    return frequency.QuadPart;
}

int64_t etw_filetime(void)
{
    FILETIME time;
    GetSystemTimePreciseAsFileTime(&time);
    return (int64_t)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime);
}

uint32_t etw_enable_profile_privilege(void)
{
    TOKEN_PRIVILEGES privileges = {1, {{.Attributes = SE_PRIVILEGE_ENABLED}}};
    HANDLE token = NULL;
    if (!LookupPrivilegeValueW(NULL, L"SeSystemProfilePrivilege", &privileges.Privileges[0].Luid) ||
        !OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token)) {
        return GetLastError();
    }
    /* It returns TRUE even for a privilege that is not held; only the last error tells. */
    SetLastError(ERROR_SUCCESS);
    AdjustTokenPrivileges(token, FALSE, &privileges, 0, NULL, NULL);
    DWORD code = GetLastError();
    CloseHandle(token);
    return code == ERROR_NOT_ALL_ASSIGNED ? ETW_PRIVILEGE_NOT_HELD : code;
}

/* The lock is the object's existence, so it belongs to no one thread. */
uint32_t etw_lock(const char *name, void **lock)
{
    SetLastError(ERROR_SUCCESS);
    HANDLE mutex = CreateMutexA(NULL, FALSE, name);
    DWORD code = GetLastError();
    if (mutex == NULL) {
        /* Another account's object may not be opened. */
        return code == ERROR_ACCESS_DENIED ? ETW_ALREADY_EXISTS : code;
    }
    if (code == ERROR_ALREADY_EXISTS) {
        CloseHandle(mutex);
        return ETW_ALREADY_EXISTS;
    }
    *lock = mutex;
    return ETW_OK;
}

void etw_unlock(void *lock)
{
    CloseHandle(lock);
}

static HKEY machine_key(void)
{
    return HKEY_LOCAL_MACHINE; /* NOLINT(performance-no-int-to-ptr): Windows defines it so. */
}

uint64_t etw_read_note(void)
{
    uint64_t note = 0;
    DWORD size = sizeof note;
    LSTATUS code =
        RegGetValueW(machine_key(), note_key, note_value, RRF_RT_REG_QWORD, NULL, &note, &size);
    return code == ERROR_SUCCESS ? note : 0;
}

uint32_t etw_write_note(uint64_t note)
{
    if (note == 0) {
        return (uint32_t)RegDeleteKeyW(machine_key(), note_key);
    }
    HKEY key = NULL;
    LSTATUS code = RegCreateKeyExW(machine_key(), note_key, 0, NULL, REG_OPTION_VOLATILE,
                                   KEY_SET_VALUE, NULL, &key, NULL);
    if (code == ERROR_SUCCESS) {
        code = RegSetValueExW(key, note_value, 0, REG_QWORD, (const BYTE *)&note, sizeof note);
        RegCloseKey(key);
    }
    return (uint32_t)code;
}
