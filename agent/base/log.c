#include "base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>

#include "base/text.h"

static atomic_int status_width;

void log_status(const char *text)
{
    int old_width = atomic_exchange(&status_width, (int)strlen(text));
    if (old_width > 0 || *text != '\0') {
        (void)fprintf(stderr, "\r%-*s\r", old_width, text);
        (void)fflush(stderr);
    }
}

PRINTF_LIKE(2, 0) static void write_line(const char *level, const char *format, va_list args)
{
    char message[1024];
    (void)vsnprintf(message, sizeof message, format, args);
    text_make_printable(message);
    log_status("");
    /* One write per line keeps the lines of different threads apart. */
    char line[sizeof message + 32];
    (void)snprintf(line, sizeof line, "etwmeter: %s%s\n", level, message);
    (void)fputs(line, stderr);
    (void)fflush(stderr);
}

void log_info(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line("", format, args);
    va_end(args);
}

void log_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line("warning: ", format, args);
    va_end(args);
}

void log_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line("error: ", format, args);
    va_end(args);
}
