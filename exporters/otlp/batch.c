#include "exporters/otlp/batch.h"

#include <string.h>

#include "base/mem.h"
#include "exporters/gzip.h"

static struct otlp_batch *create(const ProtobufCMessage *request, size_t plain_length, size_t items)
{
    uint8_t *plain = mem_alloc(plain_length);
    if (plain == NULL) {
        return NULL;
    }
    struct buffer body = {0};
    gzip_compress(plain, protobuf_c_message_pack(request, plain), &body);
    mem_free(plain);
    struct otlp_batch *batch = body.failed ? NULL : mem_zalloc(sizeof *batch + body.length);
    if (batch != NULL) {
        batch->items = items;
        batch->plain_length = plain_length;
        batch->length = body.length;
        memcpy(batch->body, body.data, body.length);
    }
    buffer_deinit(&body);
    return batch;
}

static void append(struct otlp_batch_list *list, struct otlp_batch *batch, size_t items)
{
    if (batch == NULL) {
        list->no_memory += items;
        return;
    }
    *(list->last == NULL ? &list->first : &list->last->next) = batch;
    list->last = batch;
}

/* Adds the items in runs of at most `run`. A run that is too large is halved until it fits. */
static void pack_runs(const struct otlp_codec *codec, const ProtobufCMessage *request, size_t items,
                      size_t run, struct otlp_batch_list *list)
{
    for (size_t first = 0; first < items;) {
        struct otlp_builder builder = {0};
        size_t count = run < items - first ? run : items - first;
        const ProtobufCMessage *part =
            request == NULL ? NULL : codec->slice(&builder, request, first, count);
        size_t length = part == NULL ? 0 : protobuf_c_message_get_packed_size(part);
        if (length <= OTLP_BATCH_MAX_BYTES && (list->max_bytes == 0 || length <= list->max_bytes)) {
            append(list, part == NULL ? NULL : create(part, length, count), count);
            first += count;
        } else if (count > 1) {
            run = (count + 1) / 2;
        } else {
            list->too_large++;
            first++;
            run = items;
        }
        otlp_builder_deinit(&builder);
    }
}

void otlp_batch_pack(const struct otlp_codec *codec, const ProtobufCMessage *request, size_t items,
                     struct otlp_batch_list *list)
{
    pack_runs(codec, request, items, items, list);
}

uint8_t *otlp_batch_expand(const struct otlp_batch *batch, struct error *err)
{
    uint8_t *plain = mem_alloc(batch->plain_length);
    if ((plain != NULL || error_no_memory(err)) &&
        gzip_expand(batch->body, batch->length, plain, batch->plain_length, err)) {
        return plain;
    }
    mem_free(plain);
    return NULL;
}

/* A batch from a file can hold anything, even if its checksum is right. */
static const ProtobufCMessage *unpack(struct otlp_builder *builder, const struct otlp_codec *codec,
                                      const struct otlp_batch *batch, struct error *err)
{
    uint8_t *plain = otlp_batch_expand(batch, err);
    if (plain == NULL) {
        return NULL;
    }
    const ProtobufCMessage *request =
        otlp_builder_unpack(builder, codec->request, plain, batch->plain_length, SIZE_MAX);
    mem_free(plain);
    if (request != NULL && codec->count(request) == batch->items) {
        return request;
    }
    err->kind = builder->failed ? ERROR_KIND_MEMORY : ERROR_KIND_CORRUPT;
    return NULL;
}

void otlp_batch_split(const struct otlp_codec *codec, const struct otlp_batch *batch,
                      struct otlp_batch_list *list)
{
    if (batch->items == 1) {
        list->too_large++;
        return;
    }
    struct otlp_builder builder = {0};
    struct error err;
    const ProtobufCMessage *request = unpack(&builder, codec, batch, &err);
    if (request != NULL) {
        pack_runs(codec, request, batch->items, (batch->items + 1) / 2, list);
    } else {
        *(err.kind == ERROR_KIND_MEMORY ? &list->no_memory : &list->damaged) += batch->items;
    }
    otlp_builder_deinit(&builder);
}
