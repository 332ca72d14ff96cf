#include "cli/console.h"

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <uv.h>

#include <shellapi.h>

static UINT old_code_page;

/* WTF-8, so that libuv can turn any file name back into the same UTF-16. */
static char *convert(const wchar_t *wide, struct arena *arena)
{
    size_t length = uv_utf16_length_as_wtf8(wide, -1);
    char *text = arena_alloc(arena, length + 1);
    return text != NULL && uv_utf16_to_wtf8(wide, -1, &text, &length) == 0 ? text : NULL;
}

char **console_open(int *argc, char **argv, struct arena *arena)
{
    (void)argv; /* It is in the ANSI code page, which loses characters. */
    (void)_setmode(_fileno(stdout), _O_BINARY);
    old_code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);

    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), argc);
    char **args = wide == NULL ? NULL : arena_array(arena, (size_t)*argc + 1, sizeof *args);
    for (int i = 0; args != NULL && i < *argc; i++) {
        args[i] = convert(wide[i], arena);
        args = args[i] == NULL ? NULL : args;
    }
    LocalFree(wide);
    return args;
}

void console_close(void)
{
    if (old_code_page != 0) {
        SetConsoleOutputCP(old_code_page);
    }
}
