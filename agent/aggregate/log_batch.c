#include "aggregate/log_batch.h"

#include <string.h>

#include "base/mem.h"

bool log_batch_add(struct log_batch *batch, const struct log_record *record)
{
    if (batch->arena.bytes >= mem_scale(LOG_BATCH_MAX_BYTES)) {
        return false;
    }
    struct log_record *copy = arena_alloc(&batch->arena, sizeof *copy);
    if (copy == NULL) {
        return false;
    }
    size_t body_count = 1;
    const struct attribute *body =
        attribute_copy_all(&batch->arena, &(struct attribute){"", record->body}, &body_count);
    *copy = *record;
    copy->next = NULL;
    copy->name = arena_copy(&batch->arena, record->name, strlen(record->name));
    copy->attributes =
        attribute_copy_all(&batch->arena, record->attributes, &copy->attribute_count);
    if (body == NULL || copy->name == NULL || copy->attributes == NULL) {
        return false;
    }
    copy->body = body_count == 1 ? body->value : record->body;
    *(batch->last == NULL ? &batch->first : &batch->last->next) = copy;
    batch->last = copy;
    batch->count++;
    return true;
}

void log_batch_deinit(struct log_batch *batch)
{
    arena_deinit(&batch->arena);
    *batch = (struct log_batch){0};
}
