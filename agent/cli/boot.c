/* boot.c: the `boot` command. */
#include "etw/boot.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/capture.h"
#include "cli/grid.h"
#include "cli/output.h"
#include "record/trace_path.h"

enum { DEFAULT_MAX_FILE_MIB = 100 };

enum action { ACTION_LIST, ACTION_ADD, ACTION_REMOVE };

static void add_row(void *grid, const struct boot_entry *entry)
{
    char status[32] = "-";
    if (entry->has_status && entry->status == ETW_OK) {
        (void)snprintf(status, sizeof status, "started");
    } else if (entry->has_status) {
        (void)snprintf(status, sizeof status, "error %" PRIu32, entry->status);
    }
    grid_add_text(grid, entry->is_ours ? "etwmeter" : "other");
    grid_add_text(grid, entry->starts ? "on" : "off");
    grid_add_text(grid, status);
    grid_add_text(grid, entry->name);
    grid_end_row(grid);
}

static bool list(struct error *err)
{
    static const char *const headings[] = {"owner", "next boot", "last boot", "name"};
    struct grid grid = {0};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        grid_add_text(&grid, headings[i]);
    }
    grid_end_row(&grid);
    bool ok = boot_list(add_row, &grid, err);
    grid_write(&grid, &text);
    ok = ok && output_write(NULL, &text, err);
    buffer_deinit(&text);
    return ok;
}

/* Of what packs need, each kind of session takes its own part. */
static bool check_kind(const struct capture *capture, bool is_global, struct error *err)
{
    const struct session_subscription *kernel = capture->kernel.subscription;
    const struct session_subscription *user = capture->user.subscription;
    const char *rule = is_global ? "the " BOOT_GLOBAL_LOGGER " takes only kernel events; providers "
                                   "need a boot session of another name"
                                 : "kernel events need the boot session named " BOOT_GLOBAL_LOGGER;
    if (kernel != NULL && user != NULL && capture->is_from_packs) {
        log_warning("a part of what the packs read is left out: %s", rule);
    } else if ((is_global ? user : kernel) != NULL) {
        return error_set(err, ERROR_KIND_USAGE, "%s", rule);
    }
    if (is_global && kernel != NULL && kernel->kernel_stack_count > 0) {
        log_warning("the " BOOT_GLOBAL_LOGGER " takes no stacks");
    }
    return true;
}

static bool check_not_reserved(const char *name, struct error *err)
{
    static const char *const reserved[] = {"etwmeter", "etwmeter-kernel*", "etwmeter-dump*",
                                           "etwmeter-record*"};
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (text_glob(name, strlen(name), reserved[i], strlen(reserved[i]))) {
            return error_set(err, ERROR_KIND_USAGE,
                             "other commands use the name '%.80s'; try etwmeter-boot", name);
        }
    }
    return true;
}

static bool add(const struct invocation *invocation, const char *name, struct error *err)
{
    const char *file = invocation->values[FLAG_OUTPUT];
    uint32_t max_file_mib = DEFAULT_MAX_FILE_MIB;
    struct trace_paths paths;
    struct capture capture = {0};
    bool ok =
        check_not_reserved(name, err) && capture_read_max_size(invocation, &max_file_mib, err) &&
        (file == NULL || trace_paths_choose(&paths, file, false, err)) &&
        capture_init(&capture, invocation, err) && check_kind(&capture, boot_is_global(name), err);
    struct session_options options = boot_is_global(name) ? capture.kernel : capture.user;
    options.name = name;
    ok = ok && boot_add(&options, file == NULL ? NULL : paths.main, max_file_mib, err);
    capture_deinit(&capture);
    if (ok && file != NULL) {
        log_info("from the next boot on, session '%s' writes %s anew each time",
                 boot_session_name(name), paths.main);
    } else if (ok) {
        log_info("from the next boot on, the events wait for a 'run' that has 'attach: %s'",
                 boot_session_name(name));
    }
    return ok;
}

static bool remove_session(const char *name, struct error *err)
{
    struct etw_session running;
    bool ok = boot_remove(name, err);
    if (ok && etw_control(boot_session_name(name), ETW_QUERY, &running) == ETW_OK) {
        log_info("it will not start again; unless the running '%s' is another program's, "
                 "'etwmeter sessions stop' ends it now",
                 boot_session_name(name));
    }
    return ok;
}

static bool act(const struct invocation *invocation, struct error *err)
{
    static const char *const actions[] = {"list", "add", "remove", NULL};
    size_t action = ACTION_LIST;
    size_t count = invocation->file_count;
    if (count > 0 && !node_read_choice(&(struct node){.file = "boot", .text = invocation->files[0]},
                                       actions, &action, err)) {
        return false;
    }
    if (action == ACTION_LIST ? count > 1 : count != 2) {
        return error_set(err, ERROR_KIND_USAGE, "boot %s takes %s name", actions[action],
                         action == ACTION_LIST ? "no" : "one");
    }
    if (action == ACTION_ADD) {
        return add(invocation, invocation->files[1], err);
    }
    if (invocation->given_count > 0) {
        return error_set(err, ERROR_KIND_USAGE, "only 'boot add' takes %s",
                         invocation->given[0].spec->name);
    }
    return action == ACTION_LIST ? list(err) : remove_session(invocation->files[1], err);
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    return act(invocation, err) ? EXIT_CODE_DONE : exit_code_for(err);
}

static const struct flag_spec own_flags[] = {
    CAPTURE_OWN_FLAGS,
    {"--max-size", "SIZE", false, "of the file; 100MiB by default"},
    {0},
};

const struct command boot_command = {
    .name = "boot",
    .operands = " [list | add NAME | remove NAME]",
    .purpose = "List, set up and remove the sessions that Windows starts at boot",
    .details =
        "It needs an elevated prompt. The session keeps its events for a 'run' that attaches to\n"
        "it, or with -o writes them to a trace. Kernel events need the name " BOOT_GLOBAL_LOGGER
        ".\n"
        "\n"
        "Example: etwmeter boot add etwmeter-boot --provider Microsoft-Windows-Kernel-Process\n",
    .flags = CAPTURE_FLAGS,
    .own_flags = own_flags,
    .takes_operands = true,
    .writes_traces = true,
    .needs_windows = true,
    .run = run,
};
