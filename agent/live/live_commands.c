/* live_commands.c: what the running agent answers on its pipe. */
#include <string.h>

#include "base/version.h"
#include "live/live_state.h"

static void write_status(const struct live *live, struct buffer *out)
{
    const struct source *source = live->source;
    buffer_append_text(out, "version: " ETWMETER_VERSION "\n");
    for (size_t i = 0; i < source->session_count; i++) {
        struct session_stats stats;
        source->read_stats(source, i, &stats);
        buffer_printf(out, "session %s: %s\n", stats.name, stats.up ? "up" : "down");
    }
    struct reloader_status reload = reloader_read_status(live->reloader);
    char time[TIMESTAMP_TEXT_SIZE];
    if (reload.time_unix_ns == 0) {
        buffer_append_text(out, "last reload: none\n");
    } else {
        buffer_printf(out, "last reload: %s %s\n", timestamp_format(reload.time_unix_ns, time),
                      reload.outcome);
    }
}

static void answer_with(struct live *live, bool is_done, struct buffer *text)
{
    control_answer(live->control, is_done && !text->failed,
                   text->failed ? "out of memory" : text->data);
    buffer_deinit(text);
}

static void answer_reload(struct live *live)
{
    struct reloader_status reload = reloader_read_status(live->reloader);
    struct buffer answer = {0};
    if (reload.is_answered) {
        buffer_printf(&answer, "%s%s", reload.outcome, reload.is_successful ? "\n" : "");
    } else if (live->is_stopping) {
        buffer_append_text(&answer, "the agent is stopping");
    } else {
        return;
    }
    live->owes_reload_answer = false;
    answer_with(live, reload.is_answered && reload.is_successful, &answer);
}

void live_serve_command(struct live *live)
{
    flight_attend(live->flight, live->control);
    if (live->owes_reload_answer) {
        answer_reload(live);
        return;
    }
    const char *request = control_take(live->control);
    struct buffer answer = {0};
    if (request == NULL) {
        return;
    }
    if (strcmp(request, "pid") == 0) {
        buffer_printf(&answer, "%lld", (long long)uv_os_getpid());
        answer_with(live, true, &answer);
    } else if (strcmp(request, "status") == 0) {
        write_status(live, &answer);
        answer_with(live, true, &answer);
    } else if (strcmp(request, "reload") == 0) {
        reloader_request(live->reloader);
        live->owes_reload_answer = true;
    } else if (strcmp(request, "capture") == 0) {
        flight_command(live->flight, live->control);
    } else {
        control_answer(live->control, false, "the running agent cannot do that");
    }
}
