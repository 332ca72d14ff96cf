/* keywords.h: which bits of an event's keywords are its provider's. */
#ifndef EVENT_KEYWORDS_H
#define EVENT_KEYWORDS_H

#include <stdint.h>

enum { OWN_KEYWORD_BITS = 48 };

/* An event that its manifest gives no keyword still carries one of these if it has a channel. */
#define RESERVED_KEYWORDS (UINT64_MAX << OWN_KEYWORD_BITS)

#endif
