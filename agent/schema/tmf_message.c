#include "schema/tmf_message.h"

#include <string.h>

#include "base/text.h"
#include "schema/schema.h"

/* Each %!NAME! costs a search of the comment, so only the first of a message are filled in. */
enum { MAX_NAMES = 32 };

size_t tmf_find_pair(const char *comment, const char *name, size_t name_length, const char **value)
{
    for (const char *word = comment; *word != '\0'; word += strspn(word, " \t")) {
        size_t length = strcspn(word, " \t");
        if (length > name_length && word[name_length] == '=' &&
            memcmp(word, name, name_length) == 0) {
            *value = word + name_length + 1;
            return length - name_length - 1;
        }
        word += length;
    }
    return 0;
}

static void append_literal(struct buffer *out, const char *text, size_t length)
{
    for (const char *mark = NULL; (mark = memchr(text, '%', length)) != NULL; text = mark + 1) {
        buffer_append(out, text, (size_t)(mark - text));
        buffer_append_text(out, "%%");
        length -= (size_t)(mark - text) + 1;
    }
    buffer_append(out, text, length);
}

/* The length of !name! at `text`, or 0. */
static size_t marked_length(const char *text)
{
    size_t inner = *text == '!' ? strcspn(text + 1, "!% ") : 0;
    return inner > 0 && text[inner + 1] == '!' ? inner + 2 : 0;
}

/* This and the next start after a percent sign, and return what follows. */
static const char *convert_name(struct buffer *out, const char *text, const char *comment)
{
    size_t length = marked_length(text);
    const char *value = NULL;
    size_t value_length = length == 0 ? 0 : tmf_find_pair(comment, text + 1, length - 2, &value);
    if (value_length == 0) {
        buffer_append_text(out, "%%");
        return text + (*text == '%');
    }
    append_literal(out, value, value_length);
    return text + length;
}

static const char *convert_insert(struct buffer *out, const char *text, size_t argument_count)
{
    if (*text == '0') {
        return text + 1 + strspn(text + 1, " ");
    }
    size_t number = (size_t)(*text - '0');
    const char *end = text + 1;
    if (ascii_is_digit(*end)) {
        number = number * 10 + (size_t)(*end++ - '0');
    }
    if (number < TMF_FIRST_ARGUMENT || number - TMF_FIRST_ARGUMENT >= argument_count) {
        buffer_append_text(out, "%%");
        return text;
    }
    size_t length = marked_length(end);
    buffer_printf(out, "%%%u", (unsigned)(number - TMF_FIRST_ARGUMENT + 1));
    buffer_append(out, length == 0 ? "!s!" : end, length == 0 ? 3 : length);
    return end + length;
}

void tmf_message_convert(struct buffer *out, const char *format, const char *comment,
                         size_t argument_count)
{
    size_t name_count = 0;
    while (*format != '\0' && out->length <= SCHEMA_MAX_MESSAGE_BYTES && !out->failed) {
        size_t length = strcspn(format, "%");
        if (length > 0) {
            buffer_append(out, format, length);
            format += length;
        } else if (ascii_is_digit(format[1])) {
            format = convert_insert(out, format + 1, argument_count);
        } else {
            name_count += format[1] == '!';
            format = convert_name(out, format + 1, name_count > MAX_NAMES ? "" : comment);
        }
    }
}
