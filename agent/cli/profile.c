/* profile.c: the `profile` command. */
#include <inttypes.h>

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "base/utf.h"
#include "cli/command.h"
#include "cli/output.h"
#include "pages/page.h"
#include "profile/flame.h"
#include "setup/setup.h"

enum { FLUSH_BYTES = 64 * 1024 };

static bool read_choice(struct profile_choice *choice, const struct invocation *invocation,
                        struct error *err)
{
    static const struct {
        const char *flag;
        bool (*add)(struct filter *filter, const char *text, struct error *err);
    } kinds[] = {
        {"--provider", filter_add_provider}, {"--id", filter_add_ids},      {"--process", NULL},
        {"--from", filter_set_from},         {"--until", filter_set_until},
    };
    choice->event = invocation_value(invocation, "--event", 0);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *text = NULL;
        for (size_t nth = 0; (text = invocation_value(invocation, kinds[i].flag, nth)) != NULL;
             nth++) {
            if (kinds[i].add != NULL ? !kinds[i].add(&choice->filter, text, err)
                                     : !process_choice_add(&choice->processes, text, err)) {
                return error_wrap(err, "%s", kinds[i].flag);
            }
        }
    }
    return true;
}

static bool write_folded(const struct profile *profile, const char *path, struct error *err)
{
    struct output output = {0};
    struct buffer text = {0};
    bool ok = output_open(&output, path, err);
    for (const struct call_node *node = &profile->tree.root;
         ok && node != NULL && !output.is_abandoned; node = call_tree_next(node)) {
        call_tree_append_folded(&text, node);
        ok = text.length < FLUSH_BYTES || output_flush(&output, &text, err);
    }
    ok = ok && output_flush(&output, &text, err);
    buffer_deinit(&text);
    output_close(&output);
    return ok;
}

/* The page says how it was narrowed. */
static void append_choice(struct buffer *data, const struct invocation *invocation)
{
    const char *separator = "";
    for (const struct flag_spec *flag = profile_command.own_flags; flag->name != NULL; flag++) {
        const char *text = NULL;
        for (size_t nth = 0; (text = invocation_value(invocation, flag->name, nth)) != NULL;
             nth++) {
            char valid[256];
            size_t length = utf8_repair(valid, sizeof valid, (const uint8_t *)text, strlen(text));
            buffer_printf(data, "%s\"%s\",", separator, flag->name);
            json_append_text(data, valid, length);
            separator = ",";
        }
    }
}

static bool write_html(const struct profile *profile, const struct feed *feed,
                       const struct invocation *invocation, struct error *err)
{
    static const char *const parts[] = {"flame.css", "flame.js", "profile.js", NULL};
    struct buffer data = {0};
    uint64_t lost = 0;
    buffer_append_text(&data, "{\"files\":[");
    for (size_t i = 0; i < feed->source->session_count; i++) {
        struct session_stats stats;
        feed->source->read_stats(feed->source, i, &stats);
        buffer_append_text(&data, i > 0 ? "," : "");
        json_append_string(&data, stats.name);
        lost += stats.events_lost;
    }
    buffer_printf(&data, "],\"lost\":%" PRIu64 ",\"damaged\":%" PRIu64 ",\"choice\":[", lost,
                  feed->damage_count);
    append_choice(&data, invocation);
    buffer_append_text(&data, "],\"flame\":");
    flame_write_json(profile, &data);
    buffer_append_text(&data, "}");
    struct buffer html = {0};
    page_write(&(struct page){.parts = parts}, &data, &html);
    buffer_deinit(&data);
    return output_write(invocation->values[FLAG_OUTPUT], &html, err);
}

static bool wants_html(const struct invocation *invocation)
{
    const char *format = invocation->values[FLAG_FORMAT];
    const char *path = invocation->values[FLAG_OUTPUT];
    if (format != NULL) {
        return strcmp(format, "html") == 0;
    }
    return path != NULL &&
           (text_ends_with_nocase(path, ".html") || text_ends_with_nocase(path, ".htm"));
}

static void log_choice(const struct profile_choice *choice, const struct catalog *catalog)
{
    filter_log_hints(&choice->filter, catalog);
    for (size_t i = 0; i < choice->processes.count; i++) {
        if ((choice->matched_processes >> i & 1) == 0) {
            log_warning("nothing to count matches --process %.200s",
                        choice->processes.values[i].text);
        }
    }
}

static bool check_counted(const struct profile *profile, struct error *err)
{
    if (profile->tree.root.total > 0) {
        return true;
    }
    if (profile->passed_over > 0) {
        return error_set(err, ERROR_KIND_USAGE, "--process leaves none of the %" PRIu64 " %s",
                         profile->passed_over, profile->is_sampled ? "CPU samples" : "events");
    }
    char names[PROFILE_MAX_HINTS * (PROFILE_HINT_SIZE + 2)] = "";
    for (size_t i = 0; i < profile->hint_count; i++) {
        size_t length = strlen(names);
        (void)snprintf(names + length, sizeof names - length, "%s%s", i > 0 ? ", " : "",
                       profile->hints[i]);
    }
    return error_set(err, ERROR_KIND_USAGE, "there are no %s; %s%s",
                     profile->is_sampled ? "CPU samples to count, outside the idle thread"
                                         : "such events",
                     profile->hint_count > 0 ? "--event can choose among those with stacks: "
                                             : "'etwmeter record --kernel profile --stacks' "
                                               "records samples and their stacks",
                     names);
}

static void log_gaps(const struct profile *profile)
{
    if (profile->stackless > 0) {
        log_info("%" PRIu64 " of %" PRIu64 " %s", profile->stackless, profile->tree.root.total,
                 profile->is_sampled ? "samples have no stack, and count under their address alone"
                                     : "events have no stack");
    }
    if (profile->undefined > 0 || profile->refused > 0) {
        log_warning("some stacks lack a half: %" PRIu64 " had a key with no definition in reach, "
                    "and %" PRIu64 " were malformed or over a limit",
                    profile->undefined, profile->refused);
    }
    if (profile->unmapped > 0) {
        log_warning("some names are missing: %" PRIu64 " events about processes, threads, modules "
                    "and methods were unreadable or over the limit",
                    profile->unmapped);
    }
    if (profile->tree.truncated > 0) {
        log_warning("%" PRIu64 " stacks found no room and end in " CALL_TREE_TRUNCATED
                    "; --process, --from and --until make a profile smaller",
                    profile->tree.truncated);
    }
}

static enum exit_code report(const struct profile *profile, const struct feed *feed,
                             const struct invocation *invocation, struct error *err)
{
    feed_log_losses(feed);
    if (!check_counted(profile, err)) {
        return EXIT_CODE_FAILED;
    }
    log_gaps(profile);
    if (wants_html(invocation) ? !write_html(profile, feed, invocation, err)
                               : !write_folded(profile, invocation->values[FLAG_OUTPUT], err)) {
        return exit_code_for(err);
    }
    return feed->damage_count > 0 ? EXIT_CODE_INCOMPLETE : EXIT_CODE_DONE;
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct profile_choice choice = {0};
    struct feed feed = {0};
    struct catalog *catalog = NULL;
    struct profile *profile = NULL;
    struct config config = invocation->config;
    config.memory_bytes = profile_memory_bytes(config.memory_bytes);
    filter_init(&choice.filter);
    if (read_choice(&choice, invocation, err)) {
        catalog = setup_load_catalog(&config, err);
    }
    if (catalog != NULL && feed_open(&feed, invocation->files, invocation->file_count, err)) {
        profile = profile_consume(&feed, catalog, &choice, err);
    }
    if (profile != NULL) {
        log_choice(&choice, catalog);
    }
    enum exit_code code =
        profile == NULL ? exit_code_for(err) : report(profile, &feed, invocation, err);
    profile_destroy(profile);
    feed_close(&feed);
    catalog_destroy(catalog);
    filter_deinit(&choice.filter);
    return code;
}

const struct command profile_command = {
    .name = "profile",
    .operands = " FILE...",
    .purpose = "Count the call stacks of .etl traces, as folded text or a flame graph",
    .details =
        "It counts CPU samples by process, without those of the idle thread, unless --event,\n"
        "--provider or --id chooses other events. Frames are module+offset, or the names of\n"
        ".NET methods. The format is html if -o names an .html file, else folded, which\n"
        "flamegraph.pl and speedscope read. A TIME is in UTC, or counts from the start, as 5s.\n"
        "\n"
        "Example: etwmeter profile cpu.etl --process w3wp -o flame.html\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_FORMAT) |
             FLAG_BIT(FLAG_OUTPUT),
    .own_flags =
        (const struct flag_spec[]){
            {"--event", "NAME", false, "count the events of this name, as CSwitch or '*Init'"},
            {"--provider", "NAME|GUID", true, "count this provider's events; repeatable"},
            {"--id", "LIST", true, "count these ids or classic opcodes, as 1,2,10-12"},
            {"--process", "PID|NAME", true, "only this process; repeatable"},
            {"--from", "TIME", false, "no events before this time"},
            {"--until", "TIME", false, "no events after this time"},
            {0},
        },
    .takes_operands = true,
    .needs_traces = true,
    .formats = (const char *const[]){"folded", "html", NULL},
    .run = run,
};
