#include "schema/plan.h"

#include <assert.h>

#include "base/compiler.h"
#include "schema/walk.h"

/* A field whose size only the payload tells, or whose value a later field needs. The steps cut the
 * payload into stretches, within which everything has a fixed offset. */
struct step {
    uint64_t offset; /* From the end of the step before. */
    uint16_t field;
    uint8_t text_unit; /* 1 or 2 for text that a terminator ends, else 0. */
};

struct target {
    uint64_t offset; /* From the end of the step before. */
    uint64_t size;
    const struct field_path *part; /* The way into the field, unless all of it is wanted. */
    uint16_t steps;                /* Those to take first. */
    uint8_t place;
    bool is_step; /* The last of them is the field itself. */
};

struct plan {
    const struct schema *schema;
    const struct step *steps;
    size_t target_count;
    uint64_t fixed_end; /* If there are no steps, where the last target ends. */
    enum plan_form {
        PLAN_FIXED, /* No steps and no parts. */
        PLAN_TEXTS, /* No parts, and every step is text that a terminator ends. */
        PLAN_ANY,
    } form;
    uint8_t pointer_size;
    struct target targets[]; /* In payload order. */
};

static bool is_step(const struct schema_field *field, uint8_t pointer_size, uint64_t *size)
{
    return !walk_fixed_size(field, pointer_size, size) || field->is_extent;
}

static size_t count_steps(const struct schema *schema, uint8_t pointer_size, size_t field_count)
{
    size_t count = 0;
    for (size_t i = 0; i < field_count; i++) {
        uint64_t size = 0;
        count += is_step(&schema->fields[i], pointer_size, &size);
    }
    return count;
}

static size_t count_reached_fields(const struct field_path *paths, size_t count)
{
    size_t reached = 0;
    for (size_t i = 0; i < count; i++) {
        size_t field = paths[i].steps[0].field;
        reached = field >= reached ? field + 1 : reached;
    }
    return reached;
}

/* Adds those targets within a top-level field that are parts of it, or those that are not. */
static bool add_targets(struct plan *plan, struct arena *arena, struct target target,
                        const struct field_path *paths, size_t count, size_t field, bool parts)
{
    for (target.place = 0; target.place < count; target.place++) {
        const struct field_path *path = &paths[target.place];
        if (path->steps[0].field != field || field_path_is_plain(path) == parts) {
            continue;
        }
        target.part = parts ? (const void *)arena_copy(arena, path, sizeof *path) : NULL;
        if (parts && target.part == NULL) {
            return false;
        }
        plan->targets[plan->target_count++] = target;
    }
    return true;
}

static uint8_t text_unit(const struct schema_field *field)
{
    if (field->length.kind != EXTENT_NONE || field->count.kind != EXTENT_NONE) {
        return 0;
    }
    return field->in_type == FIELD_IN_UTF16 ? 2 : field->in_type == FIELD_IN_ANSI;
}

static enum plan_form form_of(const struct plan *plan, size_t step_count)
{
    bool is_plain = true;
    for (size_t i = 0; i < plan->target_count; i++) {
        is_plain &= plan->targets[i].part == NULL;
    }
    for (size_t i = 0; i < step_count; i++) {
        is_plain &= plan->steps[i].text_unit != 0;
    }
    if (!is_plain) {
        return PLAN_ANY;
    }
    return step_count == 0 ? PLAN_FIXED : PLAN_TEXTS;
}

const struct plan *plan_create(struct arena *arena, const struct schema *schema,
                               uint8_t pointer_size, const struct field_path *paths, size_t count)
{
    size_t reached = count_reached_fields(paths, count);
    assert(count <= PLAN_MAX_FIELDS && reached <= schema->top_count);
    struct plan *plan = arena_alloc(arena, sizeof *plan + count * sizeof(struct target));
    struct step *steps =
        arena_array(arena, count_steps(schema, pointer_size, reached), sizeof *steps);
    if (plan == NULL || steps == NULL) {
        return NULL;
    }
    *plan = (struct plan){.schema = schema, .steps = steps, .pointer_size = pointer_size};

    struct target next = {0};
    for (size_t index = 0; index < reached; index++) {
        if (!add_targets(plan, arena, next, paths, count, index, true)) {
            return NULL;
        }
        next.is_step = is_step(&schema->fields[index], pointer_size, &next.size);
        if (next.is_step) {
            steps[next.steps++] =
                (struct step){next.offset, (uint16_t)index, text_unit(&schema->fields[index])};
        }
        add_targets(plan, arena, next, paths, count, index, false);
        next.offset = next.is_step ? 0 : next.offset + next.size;
    }
    plan->fixed_end = next.offset;
    plan->form = form_of(plan, next.steps);
    return plan;
}

static struct field_place fixed_place(const struct target *target, const uint8_t *start,
                                      size_t left)
{
    if (target->offset + target->size > left) {
        return (struct field_place){NULL, 0};
    }
    return (struct field_place){start + target->offset, (size_t)target->size};
}

static bool take_step(struct walk *walk, const struct step *step, struct field_place *place)
{
    if (step->offset > walk->payload.left) {
        return false;
    }
    cursor_take(&walk->payload, (size_t)step->offset);
    return walk_field(walk, step->field, place);
}

/* Leaves the walk where it was. */
static struct field_place find_part(struct walk *walk, const struct target *target)
{
    struct cursor payload = walk->payload;
    size_t steps_left = walk->steps_left;
    struct field_place place = {NULL, 0};
    bool is_intact = target->offset <= payload.left &&
                     cursor_take(&walk->payload, (size_t)target->offset) != NULL &&
                     walk_into(walk, target->part, &place);
    walk->payload = payload;
    walk->steps_left = steps_left;
    return is_intact ? place : (struct field_place){NULL, 0};
}

NOT_INLINED static uint64_t locate_by_walking(const struct plan *plan, const uint8_t *payload,
                                              size_t size, struct field_place *places)
{
    struct walk walk;
    walk_init(&walk, plan->schema, plan->pointer_size, payload, size);
    struct field_place last = {NULL, 0};
    uint64_t missing = 0;
    size_t taken = 0;
    bool intact = true;
    for (size_t i = 0; i < plan->target_count; i++) {
        const struct target *target = &plan->targets[i];
        struct field_place *place = &places[target->place];
        while (intact && taken < target->steps) {
            intact = take_step(&walk, &plan->steps[taken++], &last);
        }
        if (!intact) {
            *place = (struct field_place){NULL, 0};
        } else if (target->part != NULL) {
            *place = find_part(&walk, target);
        } else if (target->is_step) {
            *place = last;
        } else {
            *place = fixed_place(target, walk.payload.next, walk.payload.left);
        }
        missing |= (uint64_t)(place->bytes == NULL) << target->place;
    }
    return missing;
}

/* Leaves a payload that is cut short to the walk. */
NOT_INLINED static uint64_t locate_past_texts(const struct plan *plan, const uint8_t *payload,
                                              size_t size, struct field_place *places)
{
    struct field_place text = {NULL, 0};
    const struct step *step = plan->steps;
    size_t at = 0;
    for (size_t i = 0; i < plan->target_count; i++) {
        const struct target *target = &plan->targets[i];
        for (; step < plan->steps + target->steps; step++) {
            if (step->offset > size - at) {
                return locate_by_walking(plan, payload, size, places);
            }
            at += (size_t)step->offset;
            text.bytes = payload + at;
            text.size = walk_text_size(text.bytes, size - at, step->text_unit);
            at += text.size + step->text_unit;
            if (at > size) {
                if (!walk_may_end_in(plan->schema, &plan->schema->fields[step->field], text.size)) {
                    return locate_by_walking(plan, payload, size, places);
                }
                at = size;
            }
        }
        places[target->place] =
            target->is_step ? text : fixed_place(target, payload + at, size - at);
        if (places[target->place].bytes == NULL) {
            return locate_by_walking(plan, payload, size, places);
        }
    }
    return 0;
}

uint64_t plan_locate(const struct plan *plan, const uint8_t *payload, size_t size,
                     struct field_place *places)
{
    if (plan->form == PLAN_TEXTS) {
        return locate_past_texts(plan, payload, size, places);
    }
    if (plan->form == PLAN_ANY || size < plan->fixed_end) {
        return locate_by_walking(plan, payload, size, places);
    }
    const struct target *end = plan->targets + plan->target_count;
    for (const struct target *target = plan->targets; target < end; target++) {
        places[target->place] =
            (struct field_place){payload + target->offset, (size_t)target->size};
    }
    return 0;
}
