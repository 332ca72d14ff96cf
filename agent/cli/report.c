/* report.c: the `report` command. */
#include "report/report.h"

#include "cli/command.h"
#include "cli/output.h"
#include "pages/page.h"
#include "profile/flame.h"

/* `config` borrows from `given`. */
static void adapt_config(struct config *config, const struct config *given)
{
    static const struct node all = {.file = "--pack", .text = "all"};
    *config = *given;
    config->memory_bytes = profile_memory_bytes(given->memory_bytes);
    config->prometheus = (struct config_prometheus){0};
    if (given->pack_count > 0) {
        return;
    }
    config->packs[config->pack_count++] = (struct pack_request){.name = &all};
    if (given->setting_count < CONFIG_MAX_SETTINGS) {
        config->settings[0] = "net.bytes=true"; /* First, so that --set overrides it. */
        for (size_t i = 0; i < given->setting_count; i++) {
            config->settings[i + 1] = given->settings[i];
        }
        config->setting_count++;
    }
}

static bool write_stacks(const struct feed *feed, struct catalog *catalog, struct buffer *out,
                         struct error *err)
{
    struct profile *profile = profile_read(feed, catalog, NULL, err);
    if (profile == NULL) {
        return false;
    }
    buffer_append_text(out, ",\n\"profile\":");
    if (profile->tree.root.total > 0) {
        flame_write_json(profile, out);
    } else {
        buffer_append_text(out, "null");
    }
    profile_destroy(profile);
    return true;
}

static bool write_page(struct setup *setup, struct feed *feed, const char *first_trace,
                       const char *path, struct error *err)
{
    static const char *const parts[] = {"charts.css", "flame.css", "figures.js", "charts.js",
                                        "flame.js",   "report.js", NULL};
    struct buffer data = {0};
    struct buffer text = {0};
    buffer_append_char(&data, '{');
    bool ok = report_measure(setup, feed, first_trace, &data, err) &&
              write_stacks(feed, setup->catalog, &data, err);
    if (ok) {
        buffer_append_char(&data, '}');
        page_write(&(struct page){.parts = parts}, &data, &text);
    }
    buffer_deinit(&data);
    return ok && output_write(path, &text, err);
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    const char *path = invocation->values[FLAG_OUTPUT];
    if (path == NULL && output_is_terminal(path)) {
        error_set(err, ERROR_KIND_USAGE, "a report is a web page: name its file with -o");
        return EXIT_CODE_USAGE;
    }
    struct config config;
    struct setup setup;
    struct feed feed = {0};
    adapt_config(&config, &invocation->config);
    bool ok = setup_init(&setup, &config, SETUP_FOR_REPLAY, err) &&
              feed_open(&feed, invocation->files, invocation->file_count, err) &&
              write_page(&setup, &feed, invocation->files[0], path, err);
    enum exit_code code = feed.damage_count > 0 ? EXIT_CODE_INCOMPLETE : EXIT_CODE_DONE;
    feed_close(&feed);
    setup_deinit(&setup);
    return ok ? code : exit_code_for(err);
}

const struct command report_command = {
    .name = "report",
    .operands = " FILE...",
    .purpose = "Show what happened in .etl traces as one HTML page",
    .details =
        "The page has events over time, loss, the busiest processes, the slowest spans, a flame\n"
        "graph, and charts for each pack that had data. It needs no other file and no network.\n"
        "With no pack named, all built-in ones run. The exit code is 3 if a trace was damaged.\n"
        "\n"
        "Example: etwmeter report web.etl --pack all --pack shop.yaml -o report.html\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_PACK) | FLAG_BIT(FLAG_SET) |
             FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_TMF) | FLAG_BIT(FLAG_OUTPUT),
    .takes_operands = true,
    .needs_traces = true,
    .run = run,
};
