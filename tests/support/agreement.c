#include "support/agreement.h"

#include "schema/decoder.h"
#include "schema/plan.h"
#include "schema/walk.h"

enum {
    MAX_CLAIMS = 2 * PLAN_MAX_FIELDS,
    MAX_LEVELS = SCHEMA_MAX_DEPTH + 2,
    SURELY_SHOWN = 256, /* After so many elements the decoder may leave out empty ones. */
};

/* What a plan must make of a path. */
struct claim {
    enum { CLAIM_AT, CLAIM_PRESENT, CLAIM_ABSENT, CLAIM_NO_ELEMENT } kind;
    struct cursor raw; /* For CLAIM_AT. */
};

struct check {
    const struct schema *schema;
    const struct event *event;
    const char *fault;
    size_t visits;
    size_t top_count; /* Of the top-level fields that the decoder has begun. */

    /* The way to where the decoder is. */
    struct level {
        size_t field;
        size_t element;
        bool is_array;
    } levels[MAX_LEVELS];
    size_t depth;

    struct field_path paths[MAX_CLAIMS];
    struct claim claims[MAX_CLAIMS];
    size_t count;
};

static void require(struct check *check, bool holds, const char *what, size_t field)
{
    static char text[SCHEMA_MAX_NAME_BYTES + 100];
    if (!holds && check->fault == NULL) {
        (void)snprintf(text, sizeof text, "field %u, '%s': %s", (unsigned)field,
                       check->schema->fields[field].name, what);
        check->fault = text;
    }
}

/* A claim about where the decoder is, if a path can say that. Once full, the last one changes. */
static void claim_here(struct check *check, struct claim claim)
{
    struct field_path path = {.length = check->depth};
    for (size_t i = 0; i < check->depth; i++) {
        const struct level *level = &check->levels[i];
        if (i == FIELD_PATH_MAX_STEPS || level->element > UINT16_MAX) {
            return;
        }
        path.steps[i] = (struct field_step){NULL, (uint16_t)level->field, (uint16_t)level->element,
                                            level->is_array};
    }
    check->count -= check->count == MAX_CLAIMS;
    check->paths[check->count] = path;
    check->claims[check->count++] = claim;
}

static void claim_top(struct check *check, size_t field, struct claim claim)
{
    check->levels[0] = (struct level){.field = field};
    check->depth = 1;
    claim_here(check, claim);
}

static void enter(struct check *check, const struct schema_field *field, bool is_array)
{
    check->visits++;
    if (is_array || field->count.kind == EXTENT_NONE) {
        check->top_count += check->depth == 0;
        check->levels[check->depth++] =
            (struct level){(size_t)(field - check->schema->fields), 0, is_array};
    }
}

static void leave(void *context, const struct schema_field *field)
{
    struct check *check = context;
    if (field->count.kind == EXTENT_NONE) {
        check->depth--;
    } else {
        check->levels[check->depth - 1].element++;
    }
}

static bool is_valid_text(struct value value)
{
    return value.type != VALUE_STR ||
           utf8_valid_length((const uint8_t *)value.text, value.length) == value.length;
}

static void on_scalar(void *context, const struct decoded *decoded)
{
    struct check *check = context;
    const struct schema_field *field = decoded->field;
    size_t index = (size_t)(field - check->schema->fields);
    struct value value = decoded->value;
    enter(check, field, false);
    require(check, is_valid_text(value) && is_valid_text(decoded->mapped), "invalid text", index);
    require(check, value.type == VALUE_NULL || value.type == field->element_type,
            "the value has another type", index);
    if (field_is_unsigned(field)) {
        struct field_place place = {decoded->raw.next, decoded->raw.left};
        require(check, walk_load_number(place) == value.u, "its bits are not its value", index);
    }
    claim_here(check, (struct claim){CLAIM_AT, decoded->raw});
    leave(check, field);
}

static void on_struct(void *context, const struct schema_field *field)
{
    enter(context, field, false);
}

static void on_array(void *context, const struct schema_field *field)
{
    enter(context, field, true);
}

static void on_array_end(void *context, const struct schema_field *field)
{
    struct check *check = context;
    if (check->visits < SURELY_SHOWN && field->in_type != FIELD_IN_STRUCT) {
        claim_here(check, (struct claim){.kind = CLAIM_NO_ELEMENT});
    }
    check->depth--;
}

static bool holds(const struct claim *claim, struct field_place place, bool is_cut)
{
    switch (claim->kind) {
    case CLAIM_AT:
        return place.bytes == claim->raw.next && place.size == claim->raw.left;
    case CLAIM_PRESENT:
        return place.bytes != NULL;
    case CLAIM_ABSENT:
        return place.bytes == NULL;
    default:
        return place.bytes == NULL ? is_cut : place.size == PLAN_NO_ELEMENT;
    }
}

static void try_plan(struct check *check, size_t first, size_t count, bool is_cut)
{
    const struct event *event = check->event;
    struct arena arena = {0};
    const struct plan *plan =
        plan_create(&arena, check->schema, event->pointer_size, check->paths + first, count);
    struct field_place places[PLAN_MAX_FIELDS];
    if (plan == NULL) {
        check->fault = "out of memory";
        count = 0;
    }
    uint64_t missing =
        count == 0 ? 0 : plan_locate(plan, event->payload, event->payload_size, places);
    for (size_t i = 0; i < count; i++) {
        const struct field_path *path = &check->paths[first + i];
        size_t field = path->steps[path->length - 1].field;
        require(check, holds(&check->claims[first + i], places[i], is_cut),
                "the plan and the decoder differ", field);
        require(check, (missing >> i & 1) == (places[i].bytes == NULL), "the mask is wrong", field);
    }
    arena_deinit(&arena);
}

/* Arrays and structs as a whole, and the fields from the first that the payload lacks. */
static void claim_top_fields(struct check *check, const struct schema_field *missing)
{
    const struct schema *schema = check->schema;
    size_t begun = check->top_count;
    bool ends_between =
        missing == NULL || (begun < schema->top_count && missing == &schema->fields[begun]);
    size_t whole_count = ends_between ? begun : begun - 1;
    for (size_t i = 0; i < schema->top_count; i++) {
        const struct schema_field *field = &schema->fields[i];
        if (i >= whole_count && missing != NULL) {
            claim_top(check, i, (struct claim){.kind = CLAIM_ABSENT});
        } else if (i < whole_count &&
                   (field->count.kind != EXTENT_NONE || field->in_type == FIELD_IN_STRUCT)) {
            claim_top(check, i, (struct claim){.kind = CLAIM_PRESENT});
        }
    }
}

const char *agreement_check(const struct schema *schema, const struct event *event)
{
    static const struct decoder_visitor visitor = {on_scalar, on_struct, leave, on_array,
                                                   on_array_end};
    static struct decoder decoder;
    static struct check check;
    check.schema = schema;
    check.event = event;
    check.fault = NULL;
    check.visits = check.top_count = check.depth = check.count = 0;
    struct decoder_result result = decoder_walk(&decoder, schema, event, &visitor, &check);
    if (check.depth != 0) {
        return "a struct or an array has no end";
    }
    /* The decoder takes more steps than a plan, so it may be alone in giving up. */
    if (check.visits < (event->payload_size + (size_t)SCHEMA_MAX_FIELDS) * 8) {
        if (result.fit != decoder_fit(schema, event)) {
            return "the decoder's quick answer is not its full one";
        }
        claim_top_fields(&check, result.missing);
    }
    /* A plan's form depends on which fields it is for. */
    static const size_t widths[] = {1, 3, PLAN_MAX_FIELDS};
    bool is_cut = result.fit != DECODER_FIT_WHOLE;
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        for (size_t first = 0; first < check.count; first += widths[i]) {
            size_t left = check.count - first;
            try_plan(&check, first, left < widths[i] ? left : widths[i], is_cut);
        }
    }
    return check.fault;
}
