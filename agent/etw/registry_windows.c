/* registry_windows.c: the calls of registry.h. */
#include <windows.h>

#include "base/win32.h"
#include "etw/registry.h"

enum { MAX_UNITS = 1025 };

#define ROOT L"SYSTEM\\CurrentControlSet\\Control\\WMI\\"

struct place {
    HKEY hive;
    WCHAR key[ARRAYSIZE(ROOT) + MAX_UNITS];
    WCHAR value[MAX_UNITS];
};

static bool locate(struct place *place, const char *key, const char *value)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): Windows defines it so. */
    *place = (struct place){.hive = HKEY_LOCAL_MACHINE, .key = ROOT};
    return win32_widen(key, place->key + ARRAYSIZE(ROOT) - 1, MAX_UNITS) &&
           win32_widen(value, place->value, MAX_UNITS);
}

static LSTATUS open_to_read(const char *key, HKEY *handle)
{
    struct place place;
    return locate(&place, key, "") ? RegOpenKeyExW(place.hive, place.key, 0, KEY_READ, handle)
                                   : ERROR_INVALID_PARAMETER;
}

uint32_t registry_find(const char *key)
{
    HKEY handle = NULL;
    LSTATUS code = open_to_read(key, &handle);
    if (code == ERROR_SUCCESS) {
        RegCloseKey(handle);
    }
    return (uint32_t)code;
}

uint32_t registry_read(const char *key, const struct registry_value *value)
{
    struct place place;
    if (!locate(&place, key, value->name)) {
        return ETW_INVALID_PARAMETER;
    }
    WCHAR wide[MAX_UNITS] = {0};
    bool is_text = value->type == REGISTRY_TEXT;
    DWORD size = (DWORD)(is_text ? sizeof wide : value->size);
    DWORD type = 0;
    LSTATUS code = RegGetValueW(place.hive, place.key, place.value, RRF_RT_ANY | RRF_NOEXPAND,
                                &type, is_text ? wide : value->data, &size);
    if (code == ERROR_SUCCESS && type != value->type) {
        return ERROR_UNSUPPORTED_TYPE;
    }
    if (code == ERROR_SUCCESS && is_text) {
        win32_narrow(wide, value->data, value->size);
    }
    return (uint32_t)code;
}

uint32_t registry_write(const char *key, const struct registry_value *value)
{
    struct place place;
    WCHAR wide[MAX_UNITS];
    bool is_text = value->type == REGISTRY_TEXT;
    if (!locate(&place, key, value->name) ||
        (is_text && !win32_widen(value->data, wide, MAX_UNITS))) {
        return ETW_INVALID_PARAMETER;
    }
    HKEY handle = NULL;
    LSTATUS code =
        RegCreateKeyExW(place.hive, place.key, 0, NULL, 0, KEY_SET_VALUE, NULL, &handle, NULL);
    if (code == ERROR_SUCCESS) {
        size_t size = is_text ? (wcslen(wide) + 1) * sizeof *wide : value->size;
        code = RegSetValueExW(handle, place.value, 0, value->type, is_text ? wide : value->data,
                              (DWORD)size);
        RegCloseKey(handle);
    }
    return (uint32_t)code;
}

uint32_t registry_remove(const char *key)
{
    struct place place;
    return locate(&place, key, "") ? (uint32_t)RegDeleteTreeW(place.hive, place.key)
                                   : ETW_INVALID_PARAMETER;
}

uint32_t registry_list(const char *key, void (*visit)(void *context, const char *name),
                       void *context)
{
    HKEY handle = NULL;
    LSTATUS code = open_to_read(key, &handle);
    if (code != ERROR_SUCCESS) {
        return (uint32_t)code;
    }
    WCHAR wide[MAX_UNITS];
    for (DWORD i = 0; (code = RegEnumKeyW(handle, i, wide, MAX_UNITS)) == ERROR_SUCCESS; i++) {
        char name[ETW_PATH_SIZE];
        win32_narrow(wide, name, sizeof name);
        visit(context, name);
    }
    RegCloseKey(handle);
    return code == ERROR_NO_MORE_ITEMS ? ETW_OK : (uint32_t)code;
}
