#include "event/event.h"

enum { ITEM_HEADER_BYTES = 8 };

bool event_find_extended(const struct event *event, uint16_t type, struct cursor *data)
{
    struct cursor chain = cursor_over(event->extended, event->extended_size);
    while (chain.left > 0) {
        uint16_t item_size = cursor_u16le(&chain);
        uint16_t item_type = cursor_u16le(&chain);
        cursor_take(&chain, 2); /* The "another follows" flag; the chain's size tells the same. */
        uint16_t data_size = cursor_u16le(&chain);
        if (item_size < ITEM_HEADER_BYTES + data_size) {
            return false;
        }
        const uint8_t *bytes = cursor_take(&chain, item_size - (size_t)ITEM_HEADER_BYTES);
        if (chain.overrun) {
            return false;
        }
        if (item_type == type) {
            *data = cursor_over(bytes, data_size);
            return true;
        }
    }
    return false;
}
