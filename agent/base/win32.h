/* win32.h: text and errors across the border to the Windows API. For *_windows.c files only. */
#ifndef BASE_WIN32_H
#define BASE_WIN32_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* False if `text` is not UTF-8, or does not fit into `units` with its terminator. */
bool win32_widen(const char *text, wchar_t *wide, size_t units);

/* Cuts what does not fit into `size`, which must be above 0. Returns `text`. */
char *win32_narrow(const wchar_t *wide, char *text, size_t size);

/* Sets "DOING: Windows' words (Windows error CODE)", and returns false. */
bool win32_fail(struct error *err, uint32_t code, const char *doing);

#endif
