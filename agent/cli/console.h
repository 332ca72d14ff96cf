/* console.h: makes the process's arguments and standard streams the same on every system: UTF-8,
 * lines that end in LF, and no signal for a closed pipe. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include "base/arena.h"

/* Returns the arguments, which may live in `arena`, or NULL when memory runs out. */
char **console_open(int *argc, char **argv, struct arena *arena);

void console_close(void);

#endif
