/* win32_windows.c: the functions of win32.h. */
#include <windows.h>

#include <inttypes.h>
#include <string.h>

#include "base/utf.h"
#include "base/win32.h"

bool win32_widen(const char *text, wchar_t *wide, size_t units)
{
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, (int)units) != 0;
}

char *win32_narrow(const wchar_t *wide, char *text, size_t size)
{
    text[utf8_from_utf16le(text, size - 1, (const uint8_t *)wide, wcslen(wide))] = '\0';
    return text;
}

bool win32_fail(struct error *err, uint32_t code, const char *doing)
{
    WCHAR wide[256] = L"";
    char words[256];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, code, 0, wide, ARRAYSIZE(wide), NULL);
    while (length > 0 && wcschr(L" .\r\n", wide[length - 1]) != NULL) {
        wide[--length] = L'\0';
    }
    error_set(err, ERROR_KIND_IO, "%s: %s (Windows error %" PRIu32 ")", doing,
              length > 0 ? win32_narrow(wide, words, sizeof words) : "failed", code);
    if (code == ERROR_ACCESS_DENIED) {
        error_append(err, "; this needs an elevated prompt");
    }
    return false;
}
