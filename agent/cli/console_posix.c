#include "cli/console.h"

#include <signal.h>

char **console_open(int *argc, char **argv, struct arena *arena)
{
    (void)argc;
    (void)arena;
    (void)signal(SIGPIPE, SIG_IGN);
    return argv;
}

void console_close(void)
{
}
