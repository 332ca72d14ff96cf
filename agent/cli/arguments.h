/* arguments.h: reads a command's flags and operands. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/command.h"

bool arguments_ask_for_help(char *const *args, size_t count);

/* Borrows `args`. Call arguments_release also after a failure. */
bool arguments_read(const struct command *command, char *const *args, size_t count,
                    struct invocation *invocation, struct error *err);
void arguments_release(struct invocation *invocation);

/* The `read` of a reloader whose context is the invocation of `run` or `replay`. */
bool arguments_read_config_again(const void *invocation, struct config *config, struct error *err);

void arguments_write_help(const struct command *command, struct buffer *out);

#endif
