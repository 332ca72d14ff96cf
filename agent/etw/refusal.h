/* refusal.h: turns Windows' error codes into what an operator can do about them. */
#ifndef ETW_REFUSAL_H
#define ETW_REFUSAL_H

#include "base/error.h"
#include "etw/api.h"

enum refused_call {
    REFUSED_START,
    REFUSED_START_FILE,
    REFUSED_START_SYSTEM_LOGGER,
    REFUSED_START_LEGACY_LOGGER,
    REFUSED_QUERY,
    REFUSED_CONSUME,
    REFUSED_ENABLE,
    REFUSED_CONTROL,
};

/* Returns false. For want of a slot, it lists the sessions, and logs those that do not fit. */
bool refusal_explain(struct error *err, enum refused_call call, uint32_t code);

#endif
