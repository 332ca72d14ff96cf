#include "cli/session_report.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/grid.h"
#include "etw/registrations.h"

enum { FIGURE_COUNT = 12, WORD_SIZE = 48 };

struct row {
    char name[ETW_PATH_SIZE];
    struct etw_session session;
};

struct figures {
    struct figure {
        const char *key;
        const char *label;
        uint64_t value;
    } items[FIGURE_COUNT];
};

void session_report_add(void *report, const char *name, const struct etw_session *session)
{
    struct row row = {.session = *session};
    (void)snprintf(row.name, sizeof row.name, "%s", name);
    buffer_append(&((struct session_report *)report)->sessions, &row, sizeof row);
}

void session_report_deinit(struct session_report *report)
{
    buffer_deinit(&report->sessions);
    buffer_deinit(&report->enabled);
}

/* NULL past the last. */
static const struct row *row_at(const struct session_report *report, size_t index)
{
    const struct row *rows = (const void *)report->sessions.data;
    return index < report->sessions.length / sizeof *rows ? &rows[index] : NULL;
}

/* The session's next provider from `*at` on, or NULL. */
static const struct enabled_provider *next_provider(const struct session_report *report,
                                                    const struct row *row, size_t *at)
{
    const struct enabled_provider *items = (const void *)report->enabled.data;
    while (*at < report->enabled.length / sizeof *items) {
        const struct enabled_provider *provider = &items[(*at)++];
        if (provider->logger_id == (uint16_t)row->session.handle) {
            return provider;
        }
    }
    return NULL;
}

static const char *provider_name(const struct session_report *report, const struct guid *guid)
{
    struct error ignored; /* The GUID is shown anyway. */
    if (catalog_provider_name(report->catalog, guid) == NULL) {
        (void)catalog_load_installed(report->catalog, guid, &ignored);
    }
    return catalog_provider_name(report->catalog, guid);
}

static struct figures figures_of(const struct etw_session *session)
{
    unsigned unit_bits = (session->mode & ETW_MODE_SIZE_IN_KIB) != 0 ? 10 : 20;
    return (struct figures){{
        {"clock", "clock type", session->clock},
        {"max_file_bytes", "maximum file bytes", (uint64_t)session->max_file_size << unit_bits},
        {"flush_seconds", "flush seconds", session->flush_seconds},
        {"buffer_bytes", "buffer bytes", (uint64_t)session->buffer_kib * 1024},
        {"min_buffers", "fewest buffers", session->min_buffers},
        {"max_buffers", "most buffers", session->max_buffers},
        {"buffers", "buffers", session->buffers},
        {"free_buffers", "free buffers", session->free_buffers},
        {"buffers_written", "buffers written", session->buffers_written},
        {"events_lost", "events lost", session->events_lost},
        {"log_buffers_lost", "file buffers lost", session->log_buffers_lost},
        {"realtime_buffers_lost", "real-time buffers lost", session->realtime_buffers_lost},
    }};
}

static const char *describe_mode(const struct etw_session *session, char out[WORD_SIZE])
{
    const char *store = session->file[0] != '\0' ? "sequential" : "";
    if ((session->mode & ETW_MODE_BUFFERING) != 0) {
        store = "memory";
    } else if ((session->mode & ETW_MODE_CIRCULAR) != 0) {
        store = "circular";
    } else if ((session->mode & ETW_MODE_NEW_FILE) != 0) {
        store = "rolling";
    } else if ((session->mode & ETW_MODE_SEQUENTIAL) != 0) {
        store = "sequential";
    }
    bool is_live = (session->mode & ETW_MODE_REAL_TIME) != 0;
    (void)snprintf(out, WORD_SIZE, "%s%s%s", is_live ? "real-time" : "",
                   is_live && store[0] != '\0' ? "," : "", store);
    return out;
}

static const char *hex(uint64_t number, char out[WORD_SIZE])
{
    (void)snprintf(out, WORD_SIZE, "0x%" PRIx64, number);
    return out;
}

static void add_list_row(const struct session_report *report, const struct row *row,
                         struct grid *grid)
{
    const struct etw_session *session = &row->session;
    char word[WORD_SIZE];
    size_t provider_count = 0;
    for (size_t at = 0; next_provider(report, row, &at) != NULL;) {
        provider_count++;
    }
    grid_add_text(grid, row->name);
    grid_add_text(grid, describe_mode(session, word));
    grid_add_count(grid, provider_count);
    grid_add_figure(grid, session->kernel_flags == 0 ? "-" : hex(session->kernel_flags, word));
    grid_add_count(grid, (uint64_t)session->buffers * session->buffer_kib);
    grid_add_count(grid, session->buffers_written);
    grid_add_count(grid, session->events_lost);
    grid_add_count(grid, (uint64_t)session->log_buffers_lost + session->realtime_buffers_lost);
    grid_add_text(grid, session->file);
    grid_end_row(grid);
}

void session_report_write_list(const struct session_report *report, struct buffer *out)
{
    static const char *const figures[] = {"providers",       "kernel",      "KiB",
                                          "buffers written", "events lost", "buffers lost"};
    struct grid grid = {0};
    grid_add_text(&grid, "name");
    grid_add_text(&grid, "mode");
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        grid_add_figure(&grid, figures[i]);
    }
    grid_add_text(&grid, "file");
    grid_end_row(&grid);
    for (size_t i = 0; row_at(report, i) != NULL; i++) {
        add_list_row(report, row_at(report, i), &grid);
    }
    grid_write(&grid, out);
}

static void write_line(struct buffer *out, const char *label, const char *text)
{
    size_t start = out->length;
    buffer_printf(out, "%-24s%s", label, text);
    if (!out->failed) {
        text_make_printable(out->data + start);
    }
    buffer_append_char(out, '\n');
}

static void write_providers(const struct session_report *report, const struct row *row,
                            struct buffer *out)
{
    static const char *const headings[] = {"provider", "level", "any", "all", "properties", "name"};
    char word[WORD_SIZE];
    struct grid grid = {0};
    size_t at = 0;
    const struct enabled_provider *provider = next_provider(report, row, &at);
    if (provider == NULL) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        grid_add_text(&grid, headings[i]);
    }
    grid_end_row(&grid);
    for (; provider != NULL; provider = next_provider(report, row, &at)) {
        const char *name = provider_name(report, &provider->guid);
        grid_add_text(&grid, guid_format(&provider->guid, word));
        grid_add_count(&grid, provider->level);
        grid_add_text(&grid, hex(provider->any, word));
        grid_add_text(&grid, hex(provider->all, word));
        grid_add_text(&grid, hex(provider->properties, word));
        grid_add_text(&grid, name != NULL ? name : "");
        grid_end_row(&grid);
    }
    buffer_append_char(out, '\n');
    grid_write(&grid, out);
}

void session_report_write_details(const struct session_report *report, struct buffer *out)
{
    const struct row *row = NULL;
    for (size_t i = 0; (row = row_at(report, i)) != NULL; i++) {
        const struct etw_session *session = &row->session;
        char word[WORD_SIZE];
        write_line(out, "name", row->name);
        write_line(out, "GUID", guid_format(&session->guid, word));
        write_line(out, "mode", describe_mode(session, word));
        write_line(out, "mode flags", hex(session->mode, word));
        write_line(out, "kernel flags", hex(session->kernel_flags, word));
        write_line(out, "file", session->file[0] != '\0' ? session->file : "-");
        struct figures figures = figures_of(session);
        for (size_t j = 0; j < FIGURE_COUNT; j++) {
            (void)snprintf(word, sizeof word, "%" PRIu64, figures.items[j].value);
            write_line(out, figures.items[j].label, word);
        }
        write_providers(report, row, out);
    }
}

static void write_json_providers(const struct session_report *report, const struct row *row,
                                 struct buffer *out)
{
    const struct enabled_provider *provider = NULL;
    const char *separator = "";
    for (size_t at = 0; (provider = next_provider(report, row, &at)) != NULL; separator = ",") {
        char guid[GUID_TEXT_SIZE];
        buffer_printf(out, "%s\n    {\"guid\": \"%s\", \"name\": ", separator,
                      guid_format(&provider->guid, guid));
        json_append_string(out, provider_name(report, &provider->guid));
        buffer_printf(out,
                      ", \"level\": %d, \"any\": \"0x%" PRIx64 "\", \"all\": \"0x%" PRIx64
                      "\", \"properties\": \"0x%" PRIx32 "\"}",
                      provider->level, provider->any, provider->all, provider->properties);
    }
}

void session_report_write_json(const struct session_report *report, struct buffer *out)
{
    const struct row *row = NULL;
    buffer_append_text(out, "{\"sessions\": [");
    for (size_t i = 0; (row = row_at(report, i)) != NULL; i++) {
        const struct etw_session *session = &row->session;
        char guid[GUID_TEXT_SIZE];
        char mode[WORD_SIZE];
        buffer_printf(out, "%s\n  {\"name\": ", i == 0 ? "" : ",");
        json_append_string(out, row->name);
        buffer_printf(out,
                      ", \"guid\": \"%s\", \"mode\": \"%s\", \"mode_flags\": \"0x%" PRIx32
                      "\", \"kernel_flags\": \"0x%" PRIx32 "\", \"file\": ",
                      guid_format(&session->guid, guid), describe_mode(session, mode),
                      session->mode, session->kernel_flags);
        json_append_string(out, session->file[0] != '\0' ? session->file : NULL);
        struct figures figures = figures_of(session);
        for (size_t j = 0; j < FIGURE_COUNT; j++) {
            buffer_printf(out, ", \"%s\": %" PRIu64, figures.items[j].key, figures.items[j].value);
        }
        buffer_append_text(out, ", \"providers\": [");
        write_json_providers(report, row, out);
        buffer_append_text(out, "]}");
    }
    buffer_append_text(out, "\n]}\n");
}
