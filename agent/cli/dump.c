/* dump.c: the `dump` command. */
#include <inttypes.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/quantity.h"
#include "base/timestamp.h"
#include "cli/command.h"
#include "cli/output.h"
#include "dump/filter.h"
#include "record/tap.h"
#include "setup/setup.h"
#include "stages/stack_delay.h"
#include "stages/stack_scout.h"

enum { FLUSH_BYTES = 64 * 1024, STACK_WAIT_SECONDS = 2 };

struct dump {
    const struct invocation *invocation;
    const struct format *format;
    struct catalog *catalog;
    struct filter filter;
    struct output output;
    struct writer writer;
    struct stack stack;
    uint64_t undecoded;

    struct feed feed; /* For files, */
    struct stack_scout scout;
    struct source *tap; /* or for a live session. */
    struct stack_delay delay;
};

static const char *const format_names[] = {"text", "json", "csv", "xml", NULL};

static const struct format *choose_format(const char *name)
{
    static const struct format *const formats[] = {&text_format, &json_format, &csv_format,
                                                   &xml_format};
    size_t index = 0;
    while (name != NULL && strcmp(name, format_names[index]) != 0) {
        index++;
    }
    return formats[index];
}

static bool is_given(const struct invocation *invocation, const char *flag)
{
    return invocation_value(invocation, flag, 0) != NULL;
}

static bool check_mode(const struct invocation *invocation, struct error *err)
{
    static const char *const live_flags[] = {"--kernel", "--stacks", "--duration"};
    for (size_t i = 0; invocation->file_count > 0 && i < COUNT_OF(live_flags); i++) {
        if (is_given(invocation, live_flags[i])) {
            return error_set(err, ERROR_KIND_USAGE,
                             "%s is for a live session, and %.200s is a file", live_flags[i],
                             invocation->files[0]);
        }
    }
    return invocation->file_count > 0 || is_given(invocation, "--provider") ||
           is_given(invocation, "--kernel") ||
           error_set(err, ERROR_KIND_USAGE,
                     "dump needs a trace file, or --provider or --kernel for a live session; see "
                     "'etwmeter dump --help'");
}

static bool read_filters(struct dump *dump, struct error *err)
{
    static const struct {
        const char *flag;
        bool (*add)(struct filter *filter, const char *text, struct error *err);
    } kinds[] = {
        {"--provider", filter_add_provider}, {"--id", filter_add_ids},
        {"--process", filter_add_process},   {"--from", filter_set_from},
        {"--until", filter_set_until},
    };
    /* Live, --provider chooses what is collected instead. */
    for (size_t i = dump->invocation->file_count == 0; i < COUNT_OF(kinds); i++) {
        const char *text = NULL;
        for (size_t nth = 0;
             (text = invocation_value(dump->invocation, kinds[i].flag, nth)) != NULL; nth++) {
            if (!kinds[i].add(&dump->filter, text, err)) {
                return error_wrap(err, "%s", kinds[i].flag);
            }
        }
    }
    return true;
}

static bool list_values(const struct invocation *invocation, const char *flag, const char **values,
                        size_t *count, struct error *err)
{
    for (const char *text = NULL; (text = invocation_value(invocation, flag, *count)) != NULL;) {
        if (*count == SELECTION_MAX_PROVIDERS) {
            return error_set(err, ERROR_KIND_USAGE, "%s: at most %d can be given", flag,
                             SELECTION_MAX_PROVIDERS);
        }
        values[(*count)++] = text;
    }
    return true;
}

static bool open_live(struct dump *dump, struct error *err)
{
    const struct invocation *invocation = dump->invocation;
    const char *text = invocation_value(invocation, "--duration", 0);
    struct value duration = value_dur(0);
    if (text != NULL &&
        (!quantity_parse(text, &duration) || duration.type != VALUE_DUR || duration.i <= 0)) {
        return error_set(err, ERROR_KIND_USAGE, "--duration: '%.80s' is not a time such as 30s",
                         text);
    }
    const char *providers[SELECTION_MAX_PROVIDERS];
    const char *groups[SELECTION_MAX_PROVIDERS];
    struct selection_request request = {
        .providers = providers, .kernel = groups, .has_stacks = is_given(invocation, "--stacks")};
    if (!list_values(invocation, "--provider", providers, &request.provider_count, err) ||
        !list_values(invocation, "--kernel", groups, &request.kernel_count, err)) {
        return false;
    }
    dump->tap = tap_open(&request, duration.i, dump->catalog, err);
    stack_delay_init(&dump->delay, dump->tap,
                     request.has_stacks ? STACK_WAIT_SECONDS * NS_PER_SECOND : 0);
    return dump->tap != NULL;
}

static bool open_files(struct dump *dump, struct error *err)
{
    const struct invocation *invocation = dump->invocation;
    return feed_open(&dump->feed, invocation->files, invocation->file_count, err) &&
           stack_scout_open(&dump->scout, &dump->feed, err);
}

static bool flush(struct dump *dump, struct error *err)
{
    return output_flush(&dump->output, &dump->writer.out, err);
}

static bool show(struct dump *dump, const struct event *event, struct error *err)
{
    catalog_observe(dump->catalog, event);
    struct record record = {event, catalog_find(dump->catalog, event), NULL, &dump->stack};
    record.provider = catalog_provider_name(dump->catalog, event->provider);
    if (filter_passes(&dump->filter, &record)) {
        dump->undecoded += writer_add(&dump->writer, dump->format, &record) == DECODER_FIT_NONE;
    }
    return (dump->writer.out.length < FLUSH_BYTES &&
            dump->filter.events % FEED_EVENTS_PER_TURN != 0) ||
           flush(dump, err);
}

static bool read_files(struct dump *dump, struct error *err)
{
    const struct event *event = NULL;
    while (!dump->output.is_abandoned && (event = feed_next(&dump->feed)) != NULL) {
        stack_scout_find(&dump->scout, event, &dump->stack);
        if (!show(dump, event, err)) {
            return false;
        }
        /* A bar would get between the lines of standard output. */
        if (dump->output.path != NULL && dump->filter.events % FEED_EVENTS_PER_TURN == 0) {
            feed_show_progress(&dump->feed);
        }
    }
    return feed_check(&dump->feed, err);
}

static bool read_live(struct dump *dump, struct error *err)
{
    bool ok = true;
    while (ok && !dump->output.is_abandoned) {
        const struct event *event = NULL;
        enum source_step step = stack_delay_next(&dump->delay, &event, &dump->stack, err);
        if (step == SOURCE_STEP_END || step == SOURCE_STEP_FAILED) {
            return step == SOURCE_STEP_END;
        }
        ok = step == SOURCE_STEP_EVENT ? show(dump, event, err) : flush(dump, err);
    }
    return ok;
}

/* After a failure of the input, what was read is still written, and XML still closed. */
static bool write_events(struct dump *dump, struct error *err)
{
    struct buffer *out = &dump->writer.out;
    if (dump->format == &csv_format && dump->output.path != NULL) {
        buffer_append_text(out, "\xEF\xBB\xBF"); /* Without it, Excel assumes a code page. */
    }
    buffer_append_text(out, dump->format->head);
    bool ok = dump->tap != NULL ? read_live(dump, err) : read_files(dump, err);
    buffer_append_text(out, dump->format->tail);
    struct error later;
    return flush(dump, ok ? err : &later) && ok;
}

static void log_stacks(struct stack_join *join)
{
    stack_join_expire(join, INT64_MAX);
    if (join->unowned > 0 || join->undefined > 0 || join->refused > 0) {
        log_warning("some stacks could not be joined: %" PRIu64 " found no event, %" PRIu64
                    " halves had a key with no definition in reach, and %" PRIu64
                    " were malformed or over a limit",
                    join->unowned, join->undefined, join->refused);
    }
}

static bool log_live_losses(const struct source *tap)
{
    bool has_lost = false;
    for (size_t i = 0; i < tap->session_count; i++) {
        struct session_stats stats;
        tap->read_stats(tap, i, &stats);
        uint64_t events = stats.events_lost + stats.dropped_ring_full + stats.dropped_oversize;
        if (events > 0 || stats.realtime_buffers_lost > 0) {
            log_warning("%s: %" PRIu64 " events and %" PRIu64
                        " buffers were lost; ask for fewer events, or use 'etwmeter record'",
                        stats.name, events, stats.realtime_buffers_lost);
            has_lost = true;
        }
    }
    return has_lost;
}

static enum exit_code conclude(struct dump *dump)
{
    if (dump->output.is_abandoned) {
        return EXIT_CODE_DONE;
    }
    filter_log_hints(&dump->filter, dump->catalog);
    if (dump->undecoded > 0) {
        log_warning("%" PRIu64 " of %" PRIu64 " events could not be decoded and show raw bytes; "
                    "--manifest or --tmf can supply their layouts",
                    dump->undecoded, dump->filter.passed);
    }
    if (dump->writer.cut_cells > 0) {
        log_warning("%" PRIu64 " cells were cut to fit a spreadsheet; --format json cuts nothing",
                    dump->writer.cut_cells);
    }
    log_stacks(dump->tap != NULL ? &dump->delay.join : &dump->scout.join);
    if (dump->tap != NULL) {
        return log_live_losses(dump->tap) ? EXIT_CODE_INCOMPLETE : EXIT_CODE_DONE;
    }
    feed_log_losses(&dump->feed);
    if (dump->scout.feed.has_failed) {
        log_warning("later stacks are missing: %s", dump->scout.feed.failure.message);
    }
    return dump->feed.damage_count > 0 || dump->scout.feed.has_failed ? EXIT_CODE_INCOMPLETE
                                                                      : EXIT_CODE_DONE;
}

static bool prepare(struct dump *dump, struct error *err)
{
    const struct invocation *invocation = dump->invocation;
    if (!check_mode(invocation, err) || !read_filters(dump, err)) {
        return false;
    }
    dump->catalog = setup_load_catalog(&invocation->config, err);
    return dump->catalog != NULL &&
           (invocation->file_count > 0 ? open_files(dump, err) : open_live(dump, err)) &&
           output_open(&dump->output, invocation->values[FLAG_OUTPUT], err);
}

static void destroy(struct dump *dump)
{
    output_close(&dump->output);
    stack_delay_deinit(&dump->delay);
    if (dump->tap != NULL) {
        dump->tap->close(dump->tap);
    }
    stack_scout_close(&dump->scout);
    feed_close(&dump->feed);
    writer_deinit(&dump->writer);
    filter_deinit(&dump->filter);
    catalog_destroy(dump->catalog);
    mem_free(dump);
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct dump *dump = mem_zalloc(sizeof *dump);
    if (dump == NULL) {
        error_no_memory(err);
        return EXIT_CODE_FAILED;
    }
    dump->invocation = invocation;
    dump->format = choose_format(invocation->values[FLAG_FORMAT]);
    filter_init(&dump->filter);
    enum exit_code code =
        prepare(dump, err) && write_events(dump, err) ? conclude(dump) : exit_code_for(err);
    destroy(dump);
    return code;
}

const struct command dump_command = {
    .name = "dump",
    .operands = " [FILE...]",
    .purpose = "Print the events of .etl traces or of a live session",
    .details =
        "Several files are merged by time. With no file, --provider and --kernel start a live\n"
        "session on Windows, and a provider may be given as NAME:KEYWORDS:LEVEL. A TIME is\n"
        "in UTC, as 2024-01-31T22:07:27.5Z, or counts from the first event, as 5s. The exit\n"
        "code is 3 if a trace was damaged or live events were lost.\n"
        "\n"
        "Example: etwmeter dump web.etl --process w3wp --from 5s --format json\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_TMF) |
             FLAG_BIT(FLAG_FORMAT) | FLAG_BIT(FLAG_OUTPUT),
    .own_flags =
        (const struct flag_spec[]){
            {"--provider", "NAME|GUID", true, "only this provider; repeatable"},
            {"--id", "LIST", true, "only these ids or classic opcodes, as 1,2,10-12"},
            {"--process", "PID|NAME", true, "only this process; repeatable"},
            {"--from", "TIME", false, "no events before this time"},
            {"--until", "TIME", false, "no events after this time"},
            {"--kernel", "GROUPS", true, "live: collect these kernel groups, as process,disk"},
            {"--stacks", NULL, false, "live: collect call stacks"},
            {"--duration", "DURATION", false, "live: stop after so long, not at Ctrl-C"},
            {0},
        },
    .takes_operands = true,
    .formats = format_names,
    .run = run,
};
