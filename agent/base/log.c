#include "base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>

#include "base/text.h"

static atomic_int status_width;
static void (*diversion)(enum log_level level, const char *message);

void log_divert(void (*sink)(enum log_level level, const char *message))
{
    diversion = sink;
}

const char *log_prefix(enum log_level level)
{
    static const char *const prefixes[] = {
        [LOG_INFO] = "", [LOG_WARNING] = "warning: ", [LOG_ERROR] = "error: "};
    return prefixes[level];
}

void log_status(const char *text)
{
    int old_width = atomic_exchange(&status_width, (int)strlen(text));
    if (old_width > 0 || *text != '\0') {
        (void)fprintf(stderr, "\r%-*s\r", old_width, text);
        (void)fflush(stderr);
    }
}

PRINTF_LIKE(2, 0) static void write_line(enum log_level level, const char *format, va_list args)
{
    char message[LOG_MAX_MESSAGE];
    (void)vsnprintf(message, sizeof message, format, args);
    text_make_printable(message);
    if (diversion != NULL) {
        diversion(level, message);
        return;
    }
    log_status("");
    /* One write per line keeps the lines of different threads apart. */
    char line[sizeof message + 32];
    (void)snprintf(line, sizeof line, "etwmeter: %s%s\n", log_prefix(level), message);
    (void)fputs(line, stderr);
    (void)fflush(stderr);
}

void log_info(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(LOG_INFO, format, args);
    va_end(args);
}

void log_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(LOG_WARNING, format, args);
    va_end(args);
}

void log_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(LOG_ERROR, format, args);
    va_end(args);
}
