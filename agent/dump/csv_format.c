/* csv_format.c: RFC 4180 with one line for each event, in which a spreadsheet finds no formula. */
#include "dump/put.h"
#include "dump/tree.h"

static bool starts_formula(char c)
{
    return c == '=' || c == '+' || c == '-' || c == '@';
}

/* Moves the writer's `cell` to its output. A spreadsheet would spill a longer one into other cells,
 * and where the list separator is a semicolon it starts a cell after each of those. */
static void end_cell(struct writer *writer)
{
    struct buffer *out = &writer->out;
    const char *text = writer->cell.data;
    size_t length = writer->cell.length;
    out->failed |= writer->cell.failed;
    PUT(out, ",");
    if (length == 0) {
        return;
    }
    PUT(out, "\"");
    size_t limit = WRITER_MAX_CELL_BYTES;
    size_t done = 0;
    bool is_at_start = true;
    for (size_t at = 0; at < length && at < limit; at++) {
        char c = text[at];
        bool needs_guard = is_at_start && starts_formula(c);
        if (needs_guard || c == '"') {
            buffer_append(out, text + done, at - done);
            buffer_append_char(out, needs_guard ? '\'' : '"');
            done = at;
            limit -= at + 1 < limit;
        }
        is_at_start = c == ';' || (is_at_start && (c == ' ' || c == '"'));
    }
    size_t kept = utf8_cut(text, length, limit);
    buffer_append(out, text + done, kept - done);
    PUT(out, "\"");
    writer->cut_cells += kept < length;
    buffer_truncate(&writer->cell, 0);
}

static void put_name(struct writer *writer, const char *name)
{
    if (name != NULL) {
        put_visible(&writer->cell, name, strlen(name));
    }
    end_cell(writer);
}

static void put_number(struct buffer *out, uint32_t number)
{
    PUT(out, ",");
    if (number != EVENT_NO_ID) {
        put_decimal(out, number);
    }
}

static void put_optional_guid(struct buffer *out, const struct guid *guid)
{
    PUT(out, ",");
    if (guid != NULL) {
        put_guid(out, guid);
    }
}

static void put_kind(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    const struct event *event = record->event;
    put_name(writer, record->provider);
    put_optional_guid(out, event->provider);
    put_name(writer, record_name(record));
    put_number(out, event->kind == EVENT_KIND_CLASSIC ? EVENT_NO_ID : event->id);
    put_number(out, event->version);
    put_number(out, event->opcode);
    put_number(out, event->level);
    PUT(out, ",");
    put_hex(out, event->keywords);
}

static void put_header(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    const struct event *event = record->event;
    writer_put_time(writer, event);
    writer_put_kind(writer, record, put_kind);
    put_number(out, event->pid);
    put_number(out, event->tid);
    put_number(out, event->cpu);
    put_number(out, event->payload_size);
    put_optional_guid(out, record_activity(record));
    put_optional_guid(out, record_related(record));
}

static enum decoder_fit write_record(struct writer *writer, const struct record *record)
{
    struct buffer *cell = &writer->cell;
    put_header(writer, record);
    PUT(cell, "{");
    struct decoder_result result = tree_put_fields(writer, record, TREE_JSON, cell);
    PUT(cell, "}");
    end_cell(writer);

    struct value message = writer_message(writer, record);
    put_visible(cell, message.text, message.length);
    end_cell(writer);

    for (size_t i = 0; i < record->stack->count; i++) {
        buffer_append(cell, " ", i > 0);
        put_hex(cell, record->stack->frames[i]);
    }
    end_cell(writer);

    PUT(cell, "{");
    if (tree_put_extended(record->event, TREE_JSON, cell)) {
        PUT(cell, "}");
    } else {
        buffer_truncate(cell, 0);
    }
    end_cell(writer);

    if (result.rest.left > 0) {
        PUT(cell, "0x"); /* Or digits alone would be taken for a number, and rounded. */
        put_bytes(cell, result.rest);
    }
    end_cell(writer);
    PUT(&writer->out, "\r\n");
    return result.fit;
}

const struct format csv_format = {
    "time,provider,provider_guid,name,id,version,opcode,level,keywords,pid,tid,cpu,bytes,activity,"
    "related,fields,message,stack,extended,raw\r\n",
    "", write_record};
