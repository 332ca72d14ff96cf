/* log.h: one-line messages for the operator, on standard error. Any thread may log, but not from
 * the per-event path. Control characters in a message are replaced. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/compiler.h"

enum log_level { LOG_INFO, LOG_WARNING, LOG_ERROR };
enum { LOG_MAX_MESSAGE = 1024 };

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* Sends messages to `sink` instead, as valid UTF-8. Call it before other threads start. */
void log_divert(void (*sink)(enum log_level level, const char *message));

/* "", "warning: " or "error: ". */
const char *log_prefix(enum log_level level);

/* Shows a line on the terminal that the next status or message replaces. "" erases it. */
void log_status(const char *text);

#endif
