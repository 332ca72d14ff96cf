/* raw.h: the functions that read an event's payload by offset, for providers with no schema. Each
 * gives null unless the payload holds all that it asks for. */
#ifndef RULES_RAW_H
#define RULES_RAW_H

#include "rules/functions.h"

struct value raw_u16(const struct call *call);
struct value raw_u32(const struct call *call);
struct value raw_u64(const struct call *call);

/* UTF-16 text, up to its terminator or the end of the payload. */
struct value raw_wstr(const struct call *call);

/* Two lower-case hex digits for each byte. */
struct value raw_bytes(const struct call *call);

#endif
