/* main.c: picks the command, and turns its outcome into an exit code. */
#include <string.h>

#include "base/embedded.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/version.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/output.h"
#include "etw/api.h"

static const struct command *const commands[] = {
    &run_command,     &replay_command,   &dump_command,      &summary_command,
    &report_command,  &profile_command,  &providers_command, &check_command,
    &explain_command, &test_command,     &new_command,       &service_command,
    &doctor_command,  &sessions_command, &record_command,    &boot_command};

static void write_overview(struct buffer *out)
{
    buffer_append_text(out, "etwmeter turns Event Tracing for Windows into metrics and spans.\n\n"
                            "Usage: etwmeter COMMAND [FLAGS] [FILE...]\n\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        buffer_printf(out, "  %-9s %s\n", commands[i]->name, commands[i]->purpose);
    }
    buffer_append_text(out, "\nBuilt-in packs:");
    for (const struct embedded_file *pack = embedded_packs; pack->name != NULL; pack++) {
        buffer_printf(out, " %s", pack->name);
    }
    buffer_append_text(out, "\n\nExample: etwmeter replay trace.etl\n"
                            "'etwmeter COMMAND --help' tells more, and --version the version.\n");
}

static enum exit_code print(struct buffer *text, struct error *err)
{
    return output_write(NULL, text, err) ? EXIT_CODE_DONE : EXIT_CODE_FAILED;
}

static const struct command *find_command(const char *name, struct error *err)
{
    struct suggestion nearest = suggestion_for(name);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i]->name) == 0) {
            return commands[i];
        }
        suggestion_offer(&nearest, commands[i]->name);
    }
    error_set(err, ERROR_KIND_USAGE, "unknown command '%.80s'", name);
    suggestion_append(&nearest, err);
    return NULL;
}

static enum exit_code run(char *const *args, size_t count, struct error *err)
{
    struct buffer text = {0};
    if (count == 0) {
        write_overview(&text);
        (void)fputs(text.failed ? "" : text.data, stderr);
        buffer_deinit(&text);
        error_set(err, ERROR_KIND_USAGE, "no command was given");
        return EXIT_CODE_USAGE;
    }
    bool is_help = strcmp(args[0], "help") == 0 || arguments_ask_for_help(args, 1);
    if (is_help && count == 1) {
        write_overview(&text);
        return print(&text, err);
    }
    if (strcmp(args[0], "--version") == 0) {
        buffer_append_text(&text, "etwmeter " ETWMETER_VERSION "\n");
        return print(&text, err);
    }
    const struct command *command = find_command(args[is_help], err);
    if (command == NULL) {
        return EXIT_CODE_USAGE;
    }
    if (is_help || arguments_ask_for_help(args, count)) {
        arguments_write_help(command, &text);
        return print(&text, err);
    }
    if (command->needs_windows && !etw_is_available()) {
        error_set(err, ERROR_KIND_USAGE,
                  "'%s' needs Windows; here, 'etwmeter replay TRACE.etl' runs packs on a recorded "
                  "trace",
                  command->name);
        return EXIT_CODE_USAGE;
    }
    struct invocation invocation;
    enum exit_code code = arguments_read(command, args + 1, count - 1, &invocation, err)
                              ? command->run(&invocation, err)
                              : exit_code_for(err);
    arguments_release(&invocation);
    return code;
}

int main(int argc, char **argv)
{
    struct arena arena = {0};
    struct error err = {0};
    enum exit_code code = EXIT_CODE_FAILED;
    mem_set_limit(CONFIG_DEFAULT_MEMORY_BYTES);
    char **args = console_open(&argc, argv, &arena);
    if (args == NULL) {
        error_no_memory(&err);
    } else {
        code = run(args + 1, argc > 0 ? (size_t)argc - 1 : 0, &err);
    }
    if (code == EXIT_CODE_FAILED || code == EXIT_CODE_USAGE) {
        log_error("%s", err.message);
        (void)fputs(err.place.excerpt, stderr);
    }
    console_close();
    arena_deinit(&arena);
    return (int)code;
}
