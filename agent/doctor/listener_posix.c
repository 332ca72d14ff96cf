#include "doctor/listener.h"

uint32_t listener_find(uint16_t port, uint32_t preferred)
{
    (void)port, (void)preferred;
    return 0;
}
