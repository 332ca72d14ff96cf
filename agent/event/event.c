#include "event/event.h"

enum { ITEM_HEADER_BYTES = 8 };

bool event_next_extended(struct cursor *chain, uint16_t *type, struct cursor *data)
{
    uint16_t item_size = cursor_u16le(chain);
    *type = cursor_u16le(chain);
    cursor_take(chain, 2); /* The "another follows" flag; the chain's size tells the same. */
    uint16_t data_size = cursor_u16le(chain);
    if (item_size < ITEM_HEADER_BYTES + data_size) {
        return false;
    }
    *data = cursor_over(cursor_take(chain, item_size - (size_t)ITEM_HEADER_BYTES), data_size);
    return !chain->overrun;
}

bool event_find_extended(const struct event *event, uint16_t type, struct cursor *data)
{
    struct cursor chain = cursor_over(event->extended, event->extended_size);
    uint16_t item_type = 0;
    struct cursor item;
    while (chain.left > 0 && event_next_extended(&chain, &item_type, &item)) {
        if (item_type == type) {
            *data = item;
            return true;
        }
    }
    return false;
}

void event_append_extended(struct buffer *chain, uint16_t type, const void *data, size_t size)
{
    const size_t header[] = {ITEM_HEADER_BYTES + size, type, 1, size};
    for (size_t i = 0; i < COUNT_OF(header); i++) {
        buffer_append(chain, (const uint8_t[]){(uint8_t)header[i], (uint8_t)(header[i] >> 8)}, 2);
    }
    if (size > 0) {
        buffer_append(chain, data, size);
    }
}
