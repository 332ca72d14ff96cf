#include "cli/summary_table.h"

#include <stdlib.h>

#include "base/mem.h"
#include "base/timestamp.h"
#include "cli/grid.h"

enum cause {
    CAUSE_PROVIDER,
    CAUSE_EVENT,
    CAUSE_VERSION,
    CAUSE_CLASS,
    CAUSE_FORMAT,
    CAUSE_METADATA,
    CAUSE_MISFIT,
    CAUSE_COUNT,
};

static const char *const advice[CAUSE_COUNT] = {
    [CAUSE_PROVIDER] = "No manifest is known. Give one with --manifest; on the recording host,\n"
                       "'etwmeter providers GUID --format manifest -o FILE' writes it:",
    [CAUSE_EVENT] = "The known schemas have no layout for these events. Give the recording host's\n"
                    "manifest with --manifest:",
    [CAUSE_VERSION] = "The known schemas lack these versions. Give the recording host's manifest\n"
                      "with --manifest:",
    [CAUSE_CLASS] =
        "These classic events have no known layout. Merging the trace on the recording\n"
        "host (xperf -merge) embeds those that it has:",
    [CAUSE_FORMAT] = "These WPP messages need their build's .tmf files. Give them with --tmf:",
    [CAUSE_METADATA] = "These TraceLogging events have metadata that is damaged or over a limit:",
    [CAUSE_MISFIT] = "These payloads do not fit their layout, which may be from another build.\n"
                     "Give the right one with --manifest or --tmf:",
};

enum { MAX_LISTED_KINDS = 5 };

struct line {
    const struct tally_row *row;
    enum cause cause; /* Of its events that have no layout. */
};

struct provider {
    const struct guid *guid;
    const char *name; /* NULL if it is not known. */
    struct tally_sums sums;
    struct line *lines;
    size_t line_count;
    bool has_schemas;
};

struct table {
    const struct tally *tally;
    double seconds;
    struct provider *providers;
    size_t provider_count;
    struct buffer *out;
};

/* The tally's order breaks ties. */
static int compare_lines(const void *left, const void *right)
{
    const struct tally_row *a = ((const struct line *)left)->row;
    const struct tally_row *b = ((const struct line *)right)->row;
    return (a->sums.count != b->sums.count ? a->sums.count > b->sums.count : a < b) ? -1 : a != b;
}

static int compare_providers(const void *left, const void *right)
{
    const struct provider *a = left;
    const struct provider *b = right;
    return (a->sums.count != b->sums.count ? a->sums.count > b->sums.count : a->lines < b->lines)
               ? -1
               : a->lines != b->lines;
}

/* The provider's lines are still in order of id. */
static void consider_schema(void *context, const struct schema *schema)
{
    struct provider *provider = context;
    provider->has_schemas = true;
    if (schema->kind != EVENT_KIND_MANIFEST || schema->layout_unknown) {
        return;
    }
    size_t low = 0;
    for (size_t high = provider->line_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (provider->lines[middle].row->id < schema->id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low < provider->line_count && provider->lines[low].row->id == schema->id; low++) {
        if (provider->lines[low].row->version != schema->version) {
            provider->lines[low].cause = CAUSE_VERSION;
        }
    }
}

static void diagnose(struct provider *provider, const struct catalog *catalog)
{
    catalog_visit_all_schemas(catalog, provider->guid, consider_schema, provider);
    for (size_t i = 0; i < provider->line_count; i++) {
        struct line *line = &provider->lines[i];
        if (line->row->kind == EVENT_KIND_CLASSIC) {
            line->cause = CAUSE_CLASS;
        } else if (line->row->kind == EVENT_KIND_WPP) {
            line->cause = CAUSE_FORMAT;
        } else if (line->row->kind == EVENT_KIND_TRACELOGGING) {
            line->cause = CAUSE_METADATA;
        } else if (line->cause != CAUSE_VERSION) {
            line->cause = provider->has_schemas ? CAUSE_EVENT : CAUSE_PROVIDER;
        }
    }
}

static void arrange(struct table *table, struct line *lines, const struct catalog *catalog)
{
    struct provider *provider = NULL;
    for (size_t i = 0; i < table->tally->row_count; i++) {
        const struct tally_row *row = &table->tally->rows[i];
        if (provider == NULL || !guid_equal(provider->guid, &row->provider)) {
            provider = &table->providers[table->provider_count++];
            provider->guid = &row->provider;
            provider->name = catalog_provider_name(catalog, &row->provider);
            provider->lines = &lines[i];
        }
        provider->lines[provider->line_count++].row = row;
        tally_sums_add(&provider->sums, &row->sums);
    }
    for (size_t i = 0; i < table->provider_count; i++) {
        provider = &table->providers[i];
        if (provider->sums.undecoded > 0) {
            diagnose(provider, catalog);
        }
        qsort(provider->lines, provider->line_count, sizeof *lines, compare_lines);
    }
    qsort(table->providers, table->provider_count, sizeof *provider, compare_providers);
}

/* Rounded so that only none is 0% and only all is 100%. */
static double percent(uint64_t part, uint64_t whole)
{
    double share = part == 0 ? 0 : 100.0 * (double)part / (double)whole;
    share = part > 0 && share < 0.1 ? 0.1 : share;
    return part < whole && share > 99.9 ? 99.9 : share;
}

static void write_totals(const struct table *table)
{
    const struct tally *tally = table->tally;
    char first[TIMESTAMP_TEXT_SIZE];
    char last[TIMESTAMP_TEXT_SIZE];
    char one[GRID_COUNT_SIZE];
    char other[GRID_COUNT_SIZE];
    buffer_printf(table->out, "Time       %s to %s (%.3f s)\n",
                  timestamp_format(tally->first_ns, first), timestamp_format(tally->last_ns, last),
                  table->seconds);
    buffer_printf(table->out, "Records    %s, with %s bytes of payload\n",
                  grid_format_count(tally->total.count, one),
                  grid_format_count(tally->total.bytes, other));
    buffer_printf(table->out, "Lost       %s events, %s buffers\n",
                  grid_format_count(tally->events_lost, one),
                  grid_format_count(tally->buffers_lost, other));
    buffer_printf(table->out, "Undecoded  %s (%.1f%%)\n",
                  grid_format_count(tally->total.undecoded, one),
                  percent(tally->total.undecoded, tally->total.count));
}

static void add_headings(struct grid *grid)
{
    static const char *const headings[] = {"count", "per second", "bytes", "undecoded"};
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        grid_add_figure(grid, headings[i]);
    }
}

static void add_sums(struct grid *grid, const struct tally_sums *sums, double seconds)
{
    grid_add_count(grid, sums->count);
    double rate = seconds > 0 ? (double)sums->count / seconds : 0;
    char text[VALUE_TEXT_SIZE];
    if (rate >= 100) {
        grid_add_count(grid, (uint64_t)(rate + 0.5));
    } else {
        (void)snprintf(text, sizeof text, "%.2f", rate);
        grid_add_figure(grid, rate >= 0.01 ? text : seconds > 0 ? "<0.01" : "-");
    }
    grid_add_count(grid, sums->bytes);
    grid_add_count(grid, sums->undecoded);
}

static void add_provider(struct grid *grid, const struct provider *provider)
{
    char guid[GUID_TEXT_SIZE];
    grid_add_text(grid,
                  provider->name != NULL ? provider->name : guid_format(provider->guid, guid));
}

static void write_providers(const struct table *table)
{
    struct grid grid = {0};
    add_headings(&grid);
    grid_add_text(&grid, "provider");
    grid_end_row(&grid);
    for (size_t i = 0; i < table->provider_count; i++) {
        add_sums(&grid, &table->providers[i].sums, table->seconds);
        add_provider(&grid, &table->providers[i]);
        grid_end_row(&grid);
    }
    buffer_append_char(table->out, '\n');
    grid_write(&grid, table->out);
}

static void write_events(const struct table *table, const struct provider *provider)
{
    char text[VALUE_TEXT_SIZE];
    char guid[GUID_TEXT_SIZE];
    buffer_append_char(table->out, '\n');
    grid_append_printable(table->out, provider->name != NULL ? provider->name : "(name unknown)");
    buffer_printf(table->out, "  %s\n", guid_format(provider->guid, guid));
    struct grid grid = {0};
    add_headings(&grid);
    grid_add_figure(&grid, "id");
    grid_add_figure(&grid, "opcode");
    grid_add_figure(&grid, "version");
    grid_add_text(&grid, "name");
    grid_end_row(&grid);
    for (size_t i = 0; i < provider->line_count; i++) {
        const struct tally_row *row = provider->lines[i].row;
        add_sums(&grid, &row->sums, table->seconds);
        grid_add_figure(
            &grid, row->id == TALLY_NO_ID ? "-" : value_to_text(value_int(row->id), text).text);
        grid_add_figure(&grid, value_to_text(value_int(row->opcode), text).text);
        grid_add_figure(&grid, value_to_text(value_int(row->version), text).text);
        grid_add_text(&grid, row->name);
        grid_end_row(&grid);
    }
    grid_write(&grid, table->out);
}

static void append_kind(struct buffer *kinds, const struct tally_row *row)
{
    if (row->kind == EVENT_KIND_TRACELOGGING && row->name[0] != '\0') {
        buffer_append_text(kinds, row->name);
    } else if (row->kind == EVENT_KIND_WPP) {
        buffer_printf(kinds, "message %d", (int)row->id);
    } else if (row->id == TALLY_NO_ID) {
        buffer_printf(kinds, "opcode %d v%d", row->opcode, row->version);
    } else {
        buffer_printf(kinds, "id %d v%d", (int)row->id, row->version);
    }
}

static void add_undecoded(struct grid *grid, const struct provider *provider, enum cause cause)
{
    struct buffer kinds = {0};
    size_t kind_count = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < provider->line_count; i++) {
        const struct line *line = &provider->lines[i];
        const struct tally_sums *sums = &line->row->sums;
        uint64_t count = cause == CAUSE_MISFIT  ? sums->misfits
                         : cause == line->cause ? sums->undecoded - sums->misfits
                                                : 0;
        total += count;
        if (count > 0 && kind_count++ < MAX_LISTED_KINDS) {
            buffer_append_text(&kinds, kind_count > 1 ? ", " : "");
            append_kind(&kinds, line->row);
        }
    }
    buffer_append_text(&kinds, kind_count > MAX_LISTED_KINDS ? ", ..." : "");
    if (total > 0) {
        grid->cells.failed |= kinds.failed;
        grid_add_count(grid, total);
        add_provider(grid, provider);
        grid_add_text(grid, kinds.failed || cause == CAUSE_PROVIDER ? "" : kinds.data);
        grid_end_row(grid);
    }
    buffer_deinit(&kinds);
}

static void write_undecoded(const struct table *table, enum cause cause)
{
    struct grid grid = {0};
    for (size_t i = 0; i < table->provider_count; i++) {
        add_undecoded(&grid, &table->providers[i], cause);
    }
    if (grid.cells.length > 0) {
        buffer_printf(table->out, "\n%s\n", advice[cause]);
    }
    grid_write(&grid, table->out);
}

void summary_table_write(const struct tally *tally, const struct catalog *catalog,
                         struct buffer *out)
{
    int64_t span_ns = timestamp_subtract(tally->last_ns, tally->first_ns);
    struct line *lines = mem_calloc(tally->row_count, sizeof *lines);
    struct table table = {
        .tally = tally,
        .seconds = span_ns > 0 ? (double)span_ns / (double)NS_PER_SECOND : 0,
        .providers = mem_calloc(tally->row_count, sizeof *table.providers),
        .out = out,
    };
    if (lines == NULL || table.providers == NULL) {
        out->failed = true;
    } else {
        arrange(&table, lines, catalog);
        write_totals(&table);
        write_providers(&table);
        for (size_t i = 0; i < table.provider_count; i++) {
            write_events(&table, &table.providers[i]);
        }
        for (int cause = 0; cause < CAUSE_COUNT; cause++) {
            write_undecoded(&table, (enum cause)cause);
        }
    }
    mem_free(table.providers);
    mem_free(lines);
}
