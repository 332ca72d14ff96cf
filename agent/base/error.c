#include "base/error.h"

#include <string.h>

bool error_setv(struct error *err, enum error_kind kind, const char *format, va_list args)
{
    err->kind = kind;
    err->place = (struct error_place){0};
    (void)vsnprintf(err->message, sizeof err->message, format, args);
    return false;
}

bool error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_setv(err, kind, format, args);
    va_end(args);
    return false;
}

bool error_no_memory(struct error *err)
{
    return error_set(err, ERROR_KIND_MEMORY, "out of memory (see limits.memory)");
}

bool error_wrap(struct error *err, const char *format, ...)
{
    struct error cause = *err;
    va_list args;
    va_start(args, format);
    error_setv(err, cause.kind, format, args);
    va_end(args);
    return error_append(err, ": %s", cause.message);
}

bool error_append(struct error *err, const char *format, ...)
{
    size_t length = strlen(err->message);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(err->message + length, sizeof err->message - length, format, args);
    va_end(args);
    return false;
}
