/* capture.h: the flags with which `record` and `boot` say what to capture. */
#ifndef CLI_CAPTURE_H
#define CLI_CAPTURE_H

#include "cli/command.h"
#include "etw/session_options.h"
#include "record/selection.h"
#include "setup/setup.h"

#define CAPTURE_FLAGS                                                                             \
    (FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_PACK) | FLAG_BIT(FLAG_SET) | FLAG_BIT(FLAG_MANIFEST) | \
     FLAG_BIT(FLAG_OUTPUT))

#define CAPTURE_OWN_FLAGS                                                            \
    {"--provider", "SPEC", true, "enable NAME|GUID[:KEYWORDS[:LEVEL]]; repeatable"}, \
        {"--kernel", "GROUP[,GROUP]", true, "turn on kernel groups; repeatable"},    \
    {                                                                                \
        "--stacks", NULL, false, "take a stack with each event that can have one"    \
    }

struct capture {
    /* Only their subscriptions and buffers. One that has nothing to do has no subscription. */
    struct session_options user;
    struct session_options kernel;
    bool is_from_packs;

    struct config config;
    struct setup setup; /* It always has the catalog. */
    struct selection selection;
};

/* `capture` must be zeroed. Call capture_deinit also after a failure. */
bool capture_init(struct capture *capture, const struct invocation *invocation, struct error *err);
void capture_deinit(struct capture *capture);

/* Reads --max-size, rounded down. Without the flag, `mib` stays as it is. */
bool capture_read_max_size(const struct invocation *invocation, uint32_t *mib, struct error *err);

#endif
