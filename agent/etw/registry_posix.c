/* registry_posix.c: there is no registry here. */
#include "etw/registry.h"

uint32_t registry_find(const char *key)
{
    (void)key;
    return ETW_NOT_SUPPORTED;
}

uint32_t registry_read(const char *key, const struct registry_value *value)
{
    (void)key, (void)value;
    return ETW_NOT_SUPPORTED;
}

uint32_t registry_write(const char *key, const struct registry_value *value)
{
    (void)key, (void)value;
    return ETW_NOT_SUPPORTED;
}

uint32_t registry_remove(const char *key)
{
    (void)key;
    return ETW_NOT_SUPPORTED;
}

uint32_t registry_list(const char *key, void (*visit)(void *context, const char *name),
                       void *context)
{
    (void)key, (void)visit, (void)context;
    return ETW_NOT_SUPPORTED;
}
