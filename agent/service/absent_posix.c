/* absent_posix.c: there is no service manager, pipe or access list here. */
#include "service/control.h"
#include "service/host.h"
#include "service/manager.h"
#include "service/trust.h"

static bool absent(struct error *err)
{
    return error_set(err, ERROR_KIND_USAGE, "the service needs Windows");
}

bool trust_check(const char *path, struct error *err)
{
    (void)path;
    return absent(err);
}

bool trust_make_folder(const char *path, struct error *err)
{
    (void)path;
    return absent(err);
}

struct control *control_open(struct error *err)
{
    absent(err);
    return NULL;
}

const char *control_take(struct control *control)
{
    (void)control;
    return NULL;
}

void control_answer(struct control *control, bool is_done, const char *text)
{
    (void)control, (void)is_done, (void)text;
}

void control_close(struct control *control)
{
    (void)control;
}

enum control_outcome control_ask(const char *request, struct buffer *answer, struct error *err)
{
    (void)request, (void)answer;
    absent(err);
    return CONTROL_FAILED;
}

bool manager_find_home(char *path, size_t size, struct error *err)
{
    (void)size;
    path[0] = '\0';
    return absent(err);
}

bool manager_find_program(char *path, size_t size, struct error *err)
{
    return manager_find_home(path, size, err);
}

bool manager_install(const char *program, struct error *err)
{
    (void)program;
    return absent(err);
}

bool manager_uninstall(struct error *err)
{
    return absent(err);
}

bool manager_start(struct error *err)
{
    return absent(err);
}

bool manager_stop(struct error *err)
{
    return absent(err);
}

bool manager_query(struct manager_status *status, struct error *err)
{
    *status = (struct manager_status){.state = MANAGER_ABSENT};
    return absent(err);
}

void manager_note_failure(const char *reason)
{
    (void)reason;
}

bool host_run(int (*body)(void), struct error *err)
{
    (void)body;
    return absent(err);
}

bool host_is_stopping(void)
{
    return false;
}

void host_report(enum log_level level, const char *message)
{
    (void)level, (void)message;
}
