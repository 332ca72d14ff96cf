/* registry.h: the keys below HKLM\SYSTEM\CurrentControlSet\Control\WMI, from which Windows starts
 * sessions at boot. As in api.h, a uint32_t result is a Win32 error code and text is UTF-8. */
#ifndef ETW_REGISTRY_H
#define ETW_REGISTRY_H

#include "etw/api.h"

/* Windows' own numbers. */
enum registry_type { REGISTRY_TEXT = 1, REGISTRY_BYTES = 3, REGISTRY_U32 = 4, REGISTRY_U64 = 11 };

struct registry_value {
    const char *name;
    enum registry_type type;
    void *data;
    size_t size; /* For text that is written, it does not matter. */
};

/* ETW_OK or ETW_NOT_FOUND, if it can be told. */
uint32_t registry_find(const char *key);

/* Fails unless the value has that type and fits. */
uint32_t registry_read(const char *key, const struct registry_value *value);

/* Creates the key if need be. */
uint32_t registry_write(const char *key, const struct registry_value *value);

/* With all that is below it. */
uint32_t registry_remove(const char *key);

/* Visits the names of the keys right below it. */
uint32_t registry_list(const char *key, void (*visit)(void *context, const char *name),
                       void *context);

#endif
