/* machine.h: what the system says about the machine that the agent runs on. */
#ifndef RUNTIME_MACHINE_H
#define RUNTIME_MACHINE_H

enum { MACHINE_ID_SIZE = 64 };

/* The installation's id, or "" if it has none. */
void machine_read_id(char id[MACHINE_ID_SIZE]);

/* As OpenTelemetry's `os.type` has it. */
const char *machine_os_type(void);

#endif
