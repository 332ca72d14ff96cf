#include "schema/message.h"

#include <inttypes.h>

#include "base/text.h"
#include "schema/walk.h"

enum { MAX_WIDTH = 256, MAX_PRECISION = 64 };

/* What stands between the marks of %1!08x!. It is untrusted, so printf never sees it. */
struct format {
    int width;
    int precision; /* -1 if there is none. */
    char conversion;
    bool is_left;
    bool has_zeros;
    bool has_prefix;
};

struct renderer {
    struct decoder *decoder;
    struct buffer *out;
    size_t limit; /* Of the buffer's length. */
    struct format format;
    bool needs_comma;
    struct walk walk;
    size_t found; /* So many top-level fields are in the payload. */
    uint32_t starts[SCHEMA_MAX_FIELDS];
};

static const char *read_number(const char *text, int max, int *number)
{
    for (*number = 0; ascii_is_digit(*text); text++) {
        *number = *number * 10 + (*text - '0');
        *number = *number > max ? max : *number;
    }
    return text;
}

/* Returns the end of the format at `text`, which is `text` if there is none. */
static const char *read_format(const char *text, struct format *format)
{
    *format = (struct format){.precision = -1, .conversion = 's'};
    size_t length =
        *text == '!' ? strspn(text + 1, "-+#*.0123456789ACEGILSXZacdefghilopstuwxz") : 0;
    if (length == 0 || text[length + 1] != '!') {
        return text;
    }
    const char *next = text + 1;
    for (; strchr("-+#0", *next) != NULL; next++) {
        format->is_left |= *next == '-';
        format->has_zeros |= *next == '0';
        format->has_prefix |= *next == '#';
    }
    next = read_number(next, MAX_WIDTH, &format->width);
    if (*next == '.') {
        read_number(next + 1, MAX_PRECISION, &format->precision);
    }
    format->conversion = text[length];
    return text + length + 2;
}

static void append_signed(struct buffer *out, int digits, bool has_zeros, int width,
                          const struct decoded *decoded)
{
    uint64_t sign = UINT64_C(1) << (8 * decoded->raw.left - 1);
    uint64_t bits = decoded->value.u & (sign | (sign - 1));
    int64_t number = (int64_t)((bits ^ sign) - sign);
    buffer_printf(out, "%.*" PRId64, has_zeros ? width - (number < 0) : digits, number);
}

/* False if the conversion is not one for integers. */
static bool append_integer(struct buffer *out, const struct format *format,
                           const struct decoded *decoded)
{
    uint64_t bits = decoded->value.u & (UINT64_MAX >> (64 - 8 * decoded->raw.left));
    bool has_zeros = format->has_zeros && !format->is_left && format->width > 2;
    bool has_prefix = format->has_prefix && ascii_lower(format->conversion) == 'x' && bits != 0;
    int digits =
        format->has_zeros && !format->is_left ? format->width - 2 * has_prefix : format->precision;
    digits = digits < 1 ? 1 : digits;
    switch (format->conversion) {
    case 'd':
    case 'i':
        append_signed(out, digits, has_zeros, format->width, decoded);
        return true;
    case 'u':
        buffer_printf(out, "%.*" PRIu64, digits, bits);
        return true;
    case 'o':
        buffer_printf(out, "%.*" PRIo64, digits, bits);
        return true;
    case 'x':
        buffer_printf(out, "%s%.*" PRIx64, has_prefix ? "0x" : "", digits, bits);
        return true;
    case 'X':
        buffer_printf(out, "%s%.*" PRIX64, has_prefix ? "0X" : "", digits, bits);
        return true;
    case 'p':
        buffer_printf(out, "%.*" PRIX64, 2 * (int)decoded->raw.left, bits);
        return true;
    case 'c':
    case 'C':
        buffer_append_char(out, (char)(bits > 0 && bits < 0x80 ? bits : '?'));
        return true;
    default:
        return false;
    }
}

static void append_value(struct buffer *out, const struct format *format,
                         const struct decoded *decoded)
{
    if (decoded->value.type == VALUE_INT && format->conversion != 's' &&
        append_integer(out, format, decoded)) {
        return;
    }
    int precision = format->precision < 0 ? 6 : format->precision;
    if (decoded->value.type == VALUE_FLOAT && format->conversion == 'f') {
        buffer_printf(out, "%.*f", precision, decoded->value.f);
    } else if (decoded->value.type == VALUE_FLOAT && format->conversion == 'e') {
        buffer_printf(out, "%.*e", precision, decoded->value.f);
    } else if (decoded->mapped.type == VALUE_STR) {
        buffer_append(out, decoded->mapped.text, decoded->mapped.length);
    } else {
        decoder_append_text(out, decoded);
    }
}

static void pad(struct buffer *out, size_t start, const struct format *format)
{
    size_t length = out->length - start;
    if (length >= (size_t)format->width) {
        return;
    }
    size_t count = (size_t)format->width - length;
    char *spaces = buffer_extend(out, count);
    if (spaces != NULL && !format->is_left) {
        spaces = out->data + start;
        memmove(spaces + count, spaces, length);
    }
    if (spaces != NULL) {
        memset(spaces, ' ', count);
    }
}

static bool is_full(const struct renderer *renderer)
{
    return renderer->out->length >= renderer->limit || renderer->out->failed;
}

static void append_mark(struct renderer *renderer, const char *mark, bool needs_comma)
{
    if (!is_full(renderer)) {
        buffer_append_text(renderer->out, mark);
    }
    renderer->needs_comma = needs_comma;
}

static void on_scalar(void *context, const struct decoded *decoded)
{
    struct renderer *renderer = context;
    if (renderer->needs_comma && !is_full(renderer)) {
        buffer_append(renderer->out, ", ", 2);
    }
    renderer->needs_comma = true;
    if (!is_full(renderer)) {
        size_t start = renderer->out->length;
        append_value(renderer->out, &renderer->format, decoded);
        pad(renderer->out, start, &renderer->format);
    }
}

static void on_begin_struct(void *context, const struct schema_field *field)
{
    (void)field;
    struct renderer *renderer = context;
    append_mark(renderer, renderer->needs_comma ? ", {" : "{", false);
}

static void on_end_struct(void *context, const struct schema_field *field)
{
    (void)field;
    append_mark(context, "}", true);
}

/* The elements of an array stand in line with their neighbours. */
static void on_array(void *context, const struct schema_field *field)
{
    (void)context;
    (void)field;
}

/* `text` is at the percent sign. Returns what follows the insert. */
static const char *append_insert(struct renderer *renderer, const struct event *event,
                                 const char *text)
{
    static const struct decoder_visitor visitor = {on_scalar, on_begin_struct, on_end_struct,
                                                   on_array, on_array};
    size_t number = (size_t)(text[1] - '0');
    const char *end = text + 2;
    if (ascii_is_digit(*end)) {
        number = number * 10 + (size_t)(*end++ - '0');
    }
    end = read_format(end, &renderer->format);
    if (number == 0 || number > renderer->found) {
        buffer_append(renderer->out, text, (size_t)(end - text));
        return end;
    }
    uint32_t start = renderer->starts[number - 1];
    renderer->walk.payload = cursor_over(event->payload + start, event->payload_size - start);
    renderer->needs_comma = false;
    decoder_walk_field(renderer->decoder, &renderer->walk, number - 1, &visitor, renderer);
    return end;
}

/* `text` is at the percent sign. Returns what follows the escape. */
static const char *append_escape(struct buffer *out, const char *text)
{
    static const char written[] = "nrtb %.!";
    static const char meant[] = "\n\r\t  %.!";
    const char *known = text[1] == '\0' ? NULL : strchr(written, text[1]);
    buffer_append_char(out, (char)(known == NULL ? '%' : meant[known - written]));
    return text + (known == NULL ? 1 : 2);
}

static void locate_fields(struct renderer *renderer, const struct schema *schema,
                          const struct event *event)
{
    struct walk *walk = &renderer->walk;
    walk_init(walk, schema, event->pointer_size, event->payload, event->payload_size);
    for (renderer->found = 0; renderer->found < schema->top_count; renderer->found++) {
        struct field_place place;
        renderer->starts[renderer->found] = (uint32_t)(event->payload_size - walk->payload.left);
        if (!walk_field(walk, renderer->found, &place)) {
            break;
        }
    }
}

void message_render(struct decoder *decoder, const struct schema *schema, const struct event *event,
                    struct buffer *out)
{
    if (schema->message == NULL) {
        return;
    }
    size_t start = out->length;
    struct renderer renderer; /* Too large to be cleared for each event. */
    renderer.decoder = decoder;
    renderer.out = out;
    renderer.limit = start + MESSAGE_MAX_BYTES;
    locate_fields(&renderer, schema, event);
    const char *end = schema->message + strlen(schema->message);
    for (const char *text = schema->message; text < end && !is_full(&renderer);) {
        if (*text != '%') {
            const char *mark = memchr(text, '%', (size_t)(end - text));
            size_t length = (size_t)((mark != NULL ? mark : end) - text);
            buffer_append(out, text, length);
            text += length;
        } else if (text[1] == '0') {
            break; /* It ends a message without a line break. */
        } else {
            text = ascii_is_digit(text[1]) ? append_insert(&renderer, event, text)
                                           : append_escape(out, text);
        }
    }
    if (out->length > renderer.limit) {
        size_t kept = utf8_cut(out->data + start, out->length - start, MESSAGE_MAX_BYTES);
        buffer_truncate(out, start + kept);
    }
}
