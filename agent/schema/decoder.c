#include "schema/decoder.h"

#include "base/digits.h"
#include "schema/term_map.h"
#include "schema/walk.h"

/* Elements that take no bytes are shown this often in one event; a count could ask for billions. */
enum { MAX_EMPTY_ELEMENTS = 256 };

struct run {
    struct decoder *decoder;
    struct walk *walk;
    const struct decoder_visitor *visitor;
    void *context;
    const struct schema_field *missing;
    size_t empty_count;
};

static inline bool is_hex(const struct schema_field *field)
{
    const uint32_t in_types = 1U << FIELD_IN_HEX32 | 1U << FIELD_IN_HEX64 | 1U << FIELD_IN_POINTER;
    uint8_t out = field->out_type;
    return (in_types >> field->in_type & 1) != 0 ||
           (out >= FIELD_OUT_HEX_BINARY &&
            (out <= FIELD_OUT_HEX64 || out == FIELD_OUT_ERROR_CODE || out == FIELD_OUT_NTSTATUS ||
             out == FIELD_OUT_HRESULT || out == FIELD_OUT_CODE_POINTER));
}

static bool is_all_zero(struct field_place place)
{
    size_t zeros = 0;
    while (zeros < place.size && place.bytes[zeros] == 0) {
        zeros++;
    }
    return zeros == place.size;
}

static void report(struct run *run, const struct schema_field *field, struct field_place place)
{
    struct decoder *decoder = run->decoder;
    struct scratch scratch = {decoder->text, sizeof decoder->text};
    struct decoded decoded = {.field = field,
                              .value = field_read_element(field, place, &scratch),
                              .raw = cursor_over(place.bytes, place.size)};
    if (decoded.value.type == VALUE_INT) {
        uint64_t bits = walk_load_number(place);
        if (is_hex(field)) {
            decoded.form = DECODED_HEX;
            decoded.value = value_uint(bits);
        }
        if (field->map != NULL) {
            decoded.mapped =
                term_map_text(field->map, bits, decoder->mapped, sizeof decoder->mapped);
        }
    } else if (decoded.value.type == VALUE_NULL &&
               (field->element_type == VALUE_NULL || !is_all_zero(place))) {
        decoded.form = DECODED_BYTES;
    }
    run->visitor->scalar(run->context, &decoded);
}

/* Most elements are unsigned numbers with no map, which need no conversion. False for any other. */
ALWAYS_INLINED static inline bool decode_plain(struct run *run, const struct schema_field *field)
{
    struct field_place place;
    if (!field_is_unsigned(field) || field->map != NULL || !walk_plain(run->walk, field, &place)) {
        return false;
    }
    struct decoded decoded = {.field = field,
                              .value = value_uint(walk_load_number(place)),
                              .raw = cursor_over(place.bytes, place.size),
                              .form = is_hex(field) ? DECODED_HEX : DECODED_PLAIN};
    run->visitor->scalar(run->context, &decoded);
    return true;
}

ALWAYS_INLINED static inline bool decode_field(struct run *run, size_t index);

/* NOLINTBEGIN(misc-no-recursion): SCHEMA_MAX_DEPTH bounds it. */
static bool decode_struct(struct run *run, const struct schema_field *field)
{
    bool ok = true;
    run->visitor->begin_struct(run->context, field);
    for (size_t i = 0; ok && i < field->member_count; i++) {
        ok = decode_field(run, field->first_member + i);
    }
    run->visitor->end_struct(run->context, field);
    return ok;
}

NOT_INLINED static bool decode_element(struct run *run, size_t index)
{
    struct walk *walk = run->walk;
    const struct schema_field *field = &walk->schema->fields[index];
    if (field->in_type == FIELD_IN_STRUCT && walk->steps_left > 0) {
        walk->steps_left--;
        return decode_struct(run, field);
    }
    struct cursor start = walk->payload;
    struct field_place place;
    if (!walk_element(walk, index, &place)) {
        walk->payload = start;
        run->missing = field;
        return false;
    }
    report(run, field, place);
    return true;
}

NOT_INLINED static bool decode_array(struct run *run, size_t index)
{
    struct walk *walk = run->walk;
    const struct schema_field *field = &walk->schema->fields[index];
    bool is_rest = field->count.kind == EXTENT_REST;
    uint64_t count = is_rest ? walk->payload.left : walk_extent(walk, field->count);
    if (walk->payload.overrun || walk->steps_left == 0) {
        walk->payload.overrun = false;
        run->missing = field;
        return false;
    }
    walk->steps_left--;
    bool ok = true;
    run->visitor->begin_array(run->context, field);
    for (; ok && count > 0 && !(is_rest && walk->payload.left == 0); count--) {
        size_t left = walk->payload.left;
        ok = decode_plain(run, field) || decode_element(run, index);
        if (walk->payload.left == left && ++run->empty_count >= MAX_EMPTY_ELEMENTS) {
            break;
        }
    }
    run->visitor->end_array(run->context, field);
    if (is_rest) { /* Less than an element is left, which belongs to no field. */
        run->missing = NULL;
    }
    return ok || is_rest;
}

static inline bool decode_field(struct run *run, size_t index)
{
    const struct schema_field *field = &run->walk->schema->fields[index];
    return field->count.kind == EXTENT_NONE ? decode_plain(run, field) || decode_element(run, index)
                                            : decode_array(run, index);
}
/* NOLINTEND(misc-no-recursion) */

void decoder_walk_field(struct decoder *decoder, struct walk *walk, size_t index,
                        const struct decoder_visitor *visitor, void *context)
{
    decode_field(&(struct run){decoder, walk, visitor, context, NULL, 0}, index);
}

static bool is_due(const struct walk *walk, size_t index)
{
    return index < walk->schema->top_count &&
           (walk->payload.left > 0 || !walk->schema->fields[index].is_optional);
}

static enum decoder_fit fit_at_end(const struct walk *walk)
{
    if (walk->payload.left == 0) {
        return DECODER_FIT_WHOLE;
    }
    return walk->schema->layout_unknown ? DECODER_FIT_NONE : DECODER_FIT_START;
}

struct decoder_result decoder_walk(struct decoder *decoder, const struct schema *schema,
                                   const struct event *event, const struct decoder_visitor *visitor,
                                   void *context)
{
    struct walk walk;
    walk_init(&walk, schema, event->pointer_size, event->payload, event->payload_size);
    struct run run = {decoder, &walk, visitor, context, NULL, 0};
    bool ok = true;
    for (size_t i = 0; ok && is_due(&walk, i); i++) {
        ok = decode_field(&run, i);
    }
    return (struct decoder_result){ok ? fit_at_end(&walk) : DECODER_FIT_NONE, run.missing,
                                   walk.payload};
}

enum decoder_fit decoder_fit(const struct schema *schema, const struct event *event)
{
    if (schema == NULL) {
        return DECODER_FIT_NONE;
    }
    struct walk walk;
    walk_init(&walk, schema, event->pointer_size, event->payload, event->payload_size);
    for (size_t i = 0; is_due(&walk, i); i++) {
        struct field_place place;
        if (!walk_field(&walk, i, &place)) {
            return DECODER_FIT_NONE;
        }
    }
    return fit_at_end(&walk);
}

void decoder_append_text(struct buffer *out, const struct decoded *decoded)
{
    if (decoded->form == DECODED_BYTES) {
        buffer_append(out, "0x", decoded->raw.left > 0 ? 2 : 0);
        digits_append_bytes(out, decoded->raw.next, decoded->raw.left, DIGITS_UPPER);
    } else if (decoded->form == DECODED_HEX) {
        digits_append_hex(out, decoded->value.u, DIGITS_UPPER);
    } else if (decoded->value.type == VALUE_INT && !decoded->value.negative) {
        digits_append_decimal(out, decoded->value.u);
    } else {
        char room[VALUE_TEXT_SIZE];
        struct value text = value_to_text(decoded->value, room);
        buffer_append(out, text.text, text.length);
    }
}
