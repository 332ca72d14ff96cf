#include "aggregate/span_batch.h"

#include "base/mem.h"

bool span_batch_add(struct span_batch *batch, const struct span_record *span)
{
    if (batch->arena.bytes >= mem_scale(SPAN_BATCH_MAX_BYTES)) {
        return false;
    }
    struct span_record *copy = arena_alloc(&batch->arena, sizeof *copy);
    if (copy == NULL) {
        return false;
    }
    *copy = *span;
    copy->next = NULL;
    copy->name.text = arena_copy(&batch->arena, span->name.text, span->name.length);
    copy->attributes = attribute_copy_all(&batch->arena, span->attributes, &copy->attribute_count);
    if (copy->name.text == NULL || copy->attributes == NULL) {
        return false;
    }
    *(batch->last == NULL ? &batch->first : &batch->last->next) = copy;
    batch->last = copy;
    batch->count++;
    return true;
}

void span_batch_deinit(struct span_batch *batch)
{
    arena_deinit(&batch->arena);
    *batch = (struct span_batch){0};
}
