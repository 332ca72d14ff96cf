#include "event/event.h"

enum { ITEM_HEADER_BYTES = 8 };

static inline bool take_item(struct cursor *chain, uint16_t *type, struct cursor *data)
{
    const uint8_t *header = cursor_take(chain, ITEM_HEADER_BYTES);
    if (header == NULL) {
        return false;
    }
    /* The "another follows" flag is passed over; the chain's size tells the same. */
    uint16_t item_size = load_u16le(header);
    uint16_t data_size = load_u16le(header + 6);
    *type = load_u16le(header + 2);
    if (item_size < ITEM_HEADER_BYTES + data_size) {
        return false;
    }
    *data = cursor_over(cursor_take(chain, item_size - (size_t)ITEM_HEADER_BYTES), data_size);
    return !chain->overrun;
}

bool event_next_extended(struct cursor *chain, uint16_t *type, struct cursor *data)
{
    return take_item(chain, type, data);
}

bool event_find_extended(const struct event *event, uint16_t type, struct cursor *data)
{
    struct cursor chain = cursor_over(event->extended, event->extended_size);
    uint16_t item_type = 0;
    struct cursor item;
    while (take_item(&chain, &item_type, &item)) {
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
