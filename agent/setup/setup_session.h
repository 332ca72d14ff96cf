/* setup_session.h: from a configuration to the options of a live session. */
#ifndef SETUP_SETUP_SESSION_H
#define SETUP_SETUP_SESSION_H

#include "etw/session_options.h"
#include "setup/setup.h"

/* The result borrows from both. */
struct session_options setup_session_options(const struct config *config,
                                             const struct covered_session *covered);

#endif
