/* command.h: what a command of the program is, and what commands share. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "base/buffer.h"
#include "config/config.h"

enum exit_code {
    EXIT_CODE_DONE = 0,
    EXIT_CODE_FAILED = 1,
    EXIT_CODE_USAGE = 2,
    EXIT_CODE_INCOMPLETE = 3, /* Finished, but input was damaged or data was not delivered. */
};

struct flag_spec {
    const char *name;
    const char *value; /* What help calls its value; NULL if it takes none. */
    bool repeats;
    const char *help;
};

struct given_flag {
    const struct flag_spec *spec;
    const char *value;
};

/* The flags that mean the same to every command that takes them. */
enum flag {
    FLAG_CONFIG,
    FLAG_PACK,
    FLAG_SET,
    FLAG_MANIFEST,
    FLAG_TMF,
    FLAG_LISTEN,
    FLAG_OTLP,
    FLAG_SPEED,
    FLAG_FORMAT,
    FLAG_OUTPUT,
    FLAG_COUNT,
};

#define FLAG_BIT(flag) (1U << (flag))

struct invocation {
    struct config config;           /* With the flags applied. */
    const char *values[FLAG_COUNT]; /* NULL for a flag that was not given. */
    const char **files;             /* The operands. */
    size_t file_count;
    struct given_flag *given;
    size_t given_count;
    struct findings findings;
};

/* The value of the nth use, from 0, of one of the command's own flags: "" if it takes none, and
 * NULL if it was not given so often. */
const char *invocation_value(const struct invocation *invocation, const char *name, size_t nth);

struct command {
    const char *name;
    const char *operands;
    const char *purpose;
    const char *details;               /* The rest of its help, with an example. */
    unsigned flags;                    /* A set of FLAG_BIT. */
    const struct flag_spec *own_flags; /* Ended by one without a name; may be NULL. */
    bool takes_operands;
    bool needs_windows;
    bool needs_traces;
    bool writes_traces;     /* Otherwise -o may not name one. */
    bool collects_findings; /* It runs even if the configuration has mistakes, to report them. */
    const char *const *formats; /* NULL-ended. */
    /* Fills `err` for EXIT_CODE_FAILED and EXIT_CODE_USAGE. */
    enum exit_code (*run)(const struct invocation *invocation, struct error *err);
};

extern const struct command run_command;
extern const struct command replay_command;
extern const struct command dump_command;
extern const struct command summary_command;
extern const struct command report_command;
extern const struct command profile_command;
extern const struct command providers_command;
extern const struct command check_command;
extern const struct command explain_command;
extern const struct command test_command;
extern const struct command new_command;
extern const struct command service_command;
extern const struct command doctor_command;
extern const struct command sessions_command;
extern const struct command record_command;
extern const struct command boot_command;

static inline enum exit_code exit_code_for(const struct error *err)
{
    return err->kind == ERROR_KIND_USAGE ? EXIT_CODE_USAGE : EXIT_CODE_FAILED;
}

#endif
