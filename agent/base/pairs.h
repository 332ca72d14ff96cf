/* pairs.h: lists of the form name=value,name=value with percent-encoding, as OpenTelemetry's
 * environment variables have them. */
#ifndef BASE_PAIRS_H
#define BASE_PAIRS_H

enum pairs_step { PAIRS_STEP_PAIR, PAIRS_STEP_END, PAIRS_STEP_MALFORMED };

/* Decodes the next pair in place and moves `*rest` past it. Spaces around a name or value are
 * dropped, and empty entries skipped. A pair needs a name and '=', and must decode to UTF-8
 * without NUL. */
enum pairs_step pairs_next(char **rest, const char **name, const char **value);

#endif
