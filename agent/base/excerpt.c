#include "base/excerpt.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/utf.h"

enum {
    MAX_SHOWN_BYTES = 120,
    MAX_BYTES_BEFORE = 80, /* Of a line that has to be cut, before the caret. */
    MAX_HIDDEN_LINE_BYTES = 1024,
    REACH_BYTES = 4096, /* How far an error looks to each side, however long the file is. */
};

static size_t break_length(const char *at)
{
    static const char *const breaks[] = {"\r\n",     "\n",           "\r",
                                         "\xC2\x85", "\xE2\x80\xA8", "\xE2\x80\xA9"};
    bool is_plain = (uint8_t)*at >= ' ' && (uint8_t)*at < 0x80;
    for (size_t i = 0; !is_plain && i < COUNT_OF(breaks); i++) {
        if (*at == breaks[i][0] && text_starts_with(at, breaks[i])) {
            return strlen(breaks[i]);
        }
    }
    return 0;
}

static bool continues_character(char c)
{
    return ((uint8_t)c & 0xC0) == 0x80;
}

static const char *next_character(const char *at)
{
    at += *at != '\0';
    while (continues_character(*at)) {
        at++;
    }
    return at;
}

static const char *line_end(const char *at)
{
    for (const char *start = at;
         *at != '\0' && break_length(at) == 0 && at - start < REACH_BYTES;) {
        at = next_character(at);
    }
    return at;
}

static const char *previous_character(const char *text, const char *at)
{
    at -= at > text;
    while (at > text && continues_character(*at)) {
        at--;
    }
    return at;
}

static const char *line_start(const char *text, const char *at)
{
    for (const char *end = at; at > text && end - at < REACH_BYTES;) {
        const char *before = previous_character(text, at);
        if (break_length(before) > 0) {
            break;
        }
        at = before;
    }
    return at;
}

const char *excerpt_find_line(const struct node *node)
{
    return line_start(node->source->text, excerpt_find(node));
}

static void step(struct node *node)
{
    const char *at = excerpt_find(node);
    size_t length = break_length(at);
    node->line += length > 0;
    node->column = length > 0 ? 1 : node->column + 1;
    node->offset += (uint32_t)(length > 0 ? length : (size_t)(next_character(at) - at));
}

void excerpt_move(struct node *node, const char *at)
{
    while (excerpt_find(node) < at && *excerpt_find(node) != '\0') {
        step(node);
    }
}

void excerpt_move_to(struct node *node, uint32_t line, uint32_t column)
{
    while (*excerpt_find(node) != '\0' &&
           (node->line < line || (node->line == line && node->column < column &&
                                  break_length(excerpt_find(node)) == 0))) {
        step(node);
    }
}

static const char *skip_space(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

/* A node starts at its anchor, if it has one. */
static const char *skip_anchor(const char *at)
{
    if (*at == '&') {
        at = skip_space(at + strcspn(at, " \t\r\n"));
        while (*at == '#') {
            at = skip_space(line_end(at));
        }
    }
    return at;
}

static const char *skip_written_space(const char *at, char style)
{
    at = skip_space(at);
    while (style == '"' && at[0] == '\\' && skip_space(at + 1) != at + 1) {
        at = skip_space(at + 1);
    }
    return at;
}

static const char *skip_written_character(const char *at, char style)
{
    if (style == '"' && *at == '\\') {
        size_t digits = at[1] == 'U' ? 8 : at[1] == 'u' ? 4 : at[1] == 'x' ? 2 : 0;
        return at + strnlen(at, 2 + digits);
    }
    return style == '\'' && text_starts_with(at, "''") ? at + 2 : next_character(at);
}

/* Folding changes only white space, so the other characters of text and source pair up. */
const char *excerpt_find_in_scalar(const struct node *node, size_t offset)
{
    const char *at = skip_anchor(excerpt_find(node));
    char style = (char)(node->quoted ? *at : '\0');
    if (node->quoted) {
        at = style == '|' || style == '>' ? line_end(at) : next_character(at);
    }
    const char *text = skip_space(node->text);
    for (; text < node->text + offset && *text != '\0'; text = skip_space(next_character(text))) {
        at = skip_written_character(skip_written_space(at, style), style);
    }
    return *text == '\0' ? at : skip_written_space(at, style);
}

struct line {
    const char *text;
    size_t length;
    size_t caret; /* In bytes; at most `length`. */
};

static size_t key_length(const char *at)
{
    size_t length = 0;
    while (ascii_is_word(at[length]) || at[length] == '.' || at[length] == '-') {
        length++;
    }
    return length > 0 && at[length] == ':' && strchr(" \t\r\n", at[length + 1]) != NULL ? length + 1
                                                                                        : 0;
}

/* In doubt the value is longer: outside brackets, and after a stray quote, it is the whole rest. */
static size_t value_length(const char *at, const char *end, bool in_brackets)
{
    const char *next = at;
    char quote = '\0';
    for (; next < end && (quote != '\0' || !in_brackets || strchr(",]}", *next) == NULL); next++) {
        if (quote == '"' && *next == '\\' && next + 1 < end) {
            next++;
        } else if (quote == '\0' && (*next == '"' || *next == '\'')) {
            quote = *next;
        } else if (quote == '\0' && text_starts_with(next, "${")) {
            quote = '}';
        } else if (*next == quote) {
            quote = '\0';
        }
    }
    return (size_t)(next - at);
}

/* A message names a value first, or else in quotes. */
static bool is_in_message(const char *value, size_t length, const char *message)
{
    size_t quotes = length > 2 && (*value == '"' || *value == '\'');
    length -= 2 * quotes;
    for (const char *at = message; *at != '\0'; at++) {
        if (strncmp(at, value + quotes, length) == 0 &&
            (at == message ? strchr(" :", at[length]) != NULL
                           : at[-1] == '\'' && at[length] == '\'')) {
            return true;
        }
    }
    return false;
}

/* It goes by the characters alone, as the line may be one that does not parse. */
static struct line hide_values(struct line line, const char *message,
                               char room[MAX_HIDDEN_LINE_BYTES])
{
    struct line shown = {.text = room};
    const char *end = line.text + line.length;
    const char *caret = line.text + line.caret;
    bool in_brackets = false;
    bool expects_key = true;
    for (const char *at = line.text; at < end;) {
        size_t length = expects_key ? key_length(at) : 0;
        bool is_shown = true;
        if (length > 0) {
            expects_key = false;
        } else if (strchr(in_brackets ? " \t[{,]}" : " \t[{", *at) != NULL ||
                   (expects_key && text_starts_with(at, "- "))) {
            length = 1;
            in_brackets |= *at == '[' || *at == '{';
            expects_key |= strchr("[{,", *at) != NULL;
        } else {
            length = value_length(at, end, in_brackets);
            is_shown = caret >= at && caret < at + length && is_in_message(at, length, message);
        }
        const char *piece = is_shown ? at : "***";
        size_t written = is_shown ? length : 3;
        if (shown.length + written >= MAX_HIDDEN_LINE_BYTES) {
            return (struct line){0};
        }
        if (caret >= at) {
            shown.caret = shown.length + (is_shown ? (size_t)(caret - at) : 0);
        }
        memcpy(room + shown.length, piece, written);
        shown.length += written;
        at += length;
    }
    return shown;
}

static void write_excerpt(struct line line, uint32_t number, struct error_place *place)
{
    size_t start = line.length > MAX_SHOWN_BYTES && line.caret > MAX_BYTES_BEFORE
                       ? line.caret - MAX_BYTES_BEFORE
                       : 0;
    while (start < line.caret && continues_character(line.text[start])) {
        start++;
    }
    char shown[MAX_SHOWN_BYTES + 1] = "";
    size_t length = utf8_cut(line.text + start, line.length - start, MAX_SHOWN_BYTES);
    for (size_t i = 0; i < length; i++) {
        shown[i] = (char)(line.text[start + i] == '\t' ? ' ' : line.text[start + i]);
    }
    text_make_printable(shown);
    const char *before = start > 0 ? "..." : "";
    size_t indent = strlen(before) + utf8_count_characters(shown, line.caret - start);
    (void)snprintf(place->excerpt, sizeof place->excerpt, "%5" PRIu32 " | %s%s%s\n      | %*s^\n",
                   number, before, shown, start + length < line.length ? "..." : "", (int)indent,
                   "");
}

/* Text from a web page brings these. Nobody sees one, and YAML may stumble a line later. */
static void note_no_break_space(const struct node *node, struct line line, struct error *err)
{
    const char *text = node->source->text;
    const char *before = previous_character(text, line.text);
    const char *start = line_start(text, before - (before > text && before[-1] == '\r'));
    for (const char *at = start; at < line.text + line.length; at++) {
        if (text_starts_with(at, "\xC2\xA0")) {
            bool is_above = at < line.text && break_length(before) > 0;
            error_append(err,
                         " (line %" PRIu32 " holds a no-break space, which is not a plain one)",
                         node->line - is_above);
            return;
        }
    }
}

void excerpt_quote(const struct node *node, struct error *err)
{
    char room[MAX_HIDDEN_LINE_BYTES];
    const char *start = excerpt_find_line(node);
    const char *at = excerpt_find(node);
    struct line line = {start, (size_t)(line_end(at) - start), (size_t)(at - start)};
    note_no_break_space(node, line, err);
    if (node->source->is_private) {
        /* Keys are told from values only by reading a line from its start. */
        line = line.caret < REACH_BYTES
                   ? hide_values(line, err->message + err->place.prefix_length, room)
                   : (struct line){0};
    }
    if (line.length > 0) {
        write_excerpt(line, node->line, &err->place);
    }
}
