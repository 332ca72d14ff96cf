/* summary.c: the `summary` command. */
#include <inttypes.h>

#include "base/json.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/summary_table.h"
#include "feed/tally.h"
#include "setup/setup.h"

/* Neighbouring rows of the tally. */
struct group {
    const struct tally_row *first;
    const struct tally_row *end;
    struct tally_sums sums;
};

static bool same_provider(const struct tally_row *a, const struct tally_row *b)
{
    return guid_equal(&a->provider, &b->provider);
}

static bool same_numbers(const struct tally_row *a, const struct tally_row *b)
{
    return a->id == b->id && a->opcode == b->opcode && a->version == b->version;
}

/* Moves `group` to the next run of alike rows before `end`. It starts with only its end set. */
static bool next_group(struct group *group, const struct tally_row *end,
                       bool (*alike)(const struct tally_row *, const struct tally_row *))
{
    *group = (struct group){.first = group->end, .end = group->end};
    for (; group->end < end && alike(group->first, group->end); group->end++) {
        tally_sums_add(&group->sums, &group->end->sums);
    }
    return group->end > group->first;
}

static void write_json_sums(const struct tally_sums *sums, struct buffer *out)
{
    buffer_printf(out, ", \"count\": %" PRIu64 ", \"bytes\": %" PRIu64 ", \"undecoded\": %" PRIu64,
                  sums->count, sums->bytes, sums->undecoded);
}

static void write_json_event(const struct group *event, struct buffer *out)
{
    const struct tally_row *row = event->first;
    bool has_one_name = event->end == row + 1;
    char id[VALUE_TEXT_SIZE];
    buffer_printf(out, "\n      {\"id\": %s, \"opcode\": %d, \"version\": %d, \"name\": ",
                  row->id == TALLY_NO_ID ? "null" : value_to_text(value_int(row->id), id).text,
                  row->opcode, row->version);
    json_append_string(out, has_one_name && row->name[0] != '\0' ? row->name : NULL);
    write_json_sums(&event->sums, out);
    for (; !has_one_name && row < event->end; row++) {
        buffer_append_text(out, row == event->first ? ", \"names\": {" : ", ");
        json_append_string(out, row->name);
        buffer_printf(out, ": %" PRIu64 "%s", row->sums.count, row + 1 == event->end ? "}" : "");
    }
    buffer_append_char(out, '}');
}

static void write_json(const struct tally *tally, const struct catalog *catalog, struct buffer *out)
{
    char first[TIMESTAMP_TEXT_SIZE];
    char last[TIMESTAMP_TEXT_SIZE];
    buffer_printf(out,
                  "{\n  \"records\": %" PRIu64 ",\n  \"events_lost\": %" PRIu64
                  ",\n  \"payload_bytes\": %" PRIu64 ",\n  \"undecoded\": %" PRIu64
                  ",\n  \"first_time\": \"%s\",\n"
                  "  \"last_time\": \"%s\",\n  \"providers\": [",
                  tally->total.count, tally->events_lost, tally->total.bytes,
                  tally->total.undecoded, timestamp_format(tally->first_ns, first),
                  timestamp_format(tally->last_ns, last));
    struct group provider = {.end = tally->rows};
    while (next_group(&provider, tally->rows + tally->row_count, same_provider)) {
        char guid[GUID_TEXT_SIZE];
        buffer_printf(
            out, "%s\n    {\"guid\": \"%s\", \"name\": ", provider.first == tally->rows ? "" : ",",
            guid_format(&provider.first->provider, guid));
        json_append_string(out, catalog_provider_name(catalog, &provider.first->provider));
        write_json_sums(&provider.sums, out);
        buffer_append_text(out, ", \"events\": [");
        struct group event = {.end = provider.first};
        while (next_group(&event, provider.end, same_numbers)) {
            buffer_append_text(out, event.first == provider.first ? "" : ",");
            write_json_event(&event, out);
        }
        buffer_append_text(out, "\n    ]}");
    }
    buffer_append_text(out, "\n  ]\n}\n");
}

static enum exit_code report(const struct invocation *invocation, const struct tally *tally,
                             const struct feed *feed, const struct catalog *catalog,
                             struct error *err)
{
    const char *format = invocation->values[FLAG_FORMAT];
    struct buffer text = {0};
    if (format != NULL && strcmp(format, "json") == 0) {
        write_json(tally, catalog, &text);
    } else {
        summary_table_write(tally, catalog, &text);
    }
    if (!output_write(invocation->values[FLAG_OUTPUT], &text, err)) {
        return EXIT_CODE_FAILED;
    }
    return feed->damage_count > 0 || tally->unlisted > 0 ? EXIT_CODE_INCOMPLETE : EXIT_CODE_DONE;
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct catalog *catalog = setup_load_catalog(&invocation->config, err);
    struct feed feed = {0};
    struct tally tally = {0};
    bool ok = catalog != NULL && feed_open(&feed, invocation->files, invocation->file_count, err) &&
              tally_read(&tally, &feed, catalog, err);
    enum exit_code code = ok ? report(invocation, &tally, &feed, catalog, err) : exit_code_for(err);
    tally_deinit(&tally);
    feed_close(&feed);
    catalog_destroy(catalog);
    return code;
}

const struct command summary_command = {
    .name = "summary",
    .operands = " FILE...",
    .purpose = "Count the events of .etl traces by provider and kind",
    .details =
        "The table ends with the events that could not be decoded, and what would decode them.\n"
        "A pack selects a classic event, which has no id, by its opcode. The exit code is 3\n"
        "if a trace was damaged.\n"
        "\n"
        "Example: etwmeter summary web.etl --format json\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_TMF) |
             FLAG_BIT(FLAG_FORMAT) | FLAG_BIT(FLAG_OUTPUT),
    .takes_operands = true,
    .needs_traces = true,
    .formats = (const char *const[]){"table", "json", NULL},
    .run = run,
};
