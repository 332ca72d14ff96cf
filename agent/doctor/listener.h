/* listener.h: which processes listen on a TCP port, as far as the system tells. */
#ifndef DOCTOR_LISTENER_H
#define DOCTOR_LISTENER_H

#include <stdint.h>

/* `preferred` if that process is one of them, else any of them, and 0 if none is known. */
uint32_t listener_find(uint16_t port, uint32_t preferred);

#endif
