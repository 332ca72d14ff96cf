#include "draft/quoting.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/utf.h"

enum { MAX_SCALAR_BYTES = 2048, MAX_REMARK_BYTES = 200 };

/* JSON's escapes are YAML's too, but YAML also forbids U+FFFE and U+FFFF. */
static void append_escaped(struct buffer *out, const char *text, size_t length, bool is_quoted)
{
    size_t start = 0;
    for (size_t i = 0; i + 2 < length; i++) {
        if (memcmp(text + i, "\xEF\xBF", 2) == 0 && (unsigned char)text[i + 2] >= 0xBE) {
            json_append_escaped(out, text + start, i - start, is_quoted);
            buffer_append_text(out, text[i + 2] == '\xBE' ? "\\ufffe" : "\\uffff");
            start = i + 3;
        }
    }
    json_append_escaped(out, text + start, length - start, is_quoted);
}

static bool is_control(char c)
{
    return (unsigned char)c < ' ' || c == '\x7F';
}

bool quoting_can_keep(const char *text)
{
    while (*text != '\0' && !is_control(*text)) {
        text++;
    }
    return *text == '\0';
}

static bool can_be_plain(const char *text)
{
    static const char *const special[] = {"true", "false", "null", "yes", "no", "on", "off"};
    bool ok = ascii_is_letter(text[0]) && text[strlen(text) - 1] != ' ';
    for (const char *c = text; ok && *c != '\0'; c++) {
        ok = ascii_is_word(*c) || strchr(" -./()*", *c) != NULL;
    }
    for (size_t i = 0; ok && i < COUNT_OF(special); i++) {
        ok = !text_equal_nocase(text, special[i]);
    }
    return ok;
}

void quoting_append_scalar(struct buffer *out, const char *text)
{
    if (can_be_plain(text)) {
        buffer_append_text(out, text);
        return;
    }
    buffer_append_char(out, '"');
    append_escaped(out, text, strlen(text), true);
    buffer_append_char(out, '"');
}

void quoting_printf_scalar(struct buffer *out, const char *format, ...)
{
    char text[MAX_SCALAR_BYTES];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    out->failed |= length < 0 || (size_t)length >= sizeof text;
    for (char *c = text; !out->failed && *c != '\0'; c++) {
        *c = (char)(is_control(*c) ? ' ' : *c);
    }
    quoting_append_scalar(out, out->failed ? "" : text);
}

void quoting_append_remark(struct buffer *out, const char *text)
{
    /* The name of a file need not be valid. */
    char valid[MAX_REMARK_BYTES];
    append_escaped(out, valid,
                   utf8_repair(valid, sizeof valid, (const uint8_t *)text, strlen(text)), false);
}
