#include "etw/writer.h"

uint32_t writer_register(const struct guid *provider, uint64_t *handle)
{
    (void)provider;
    *handle = 0;
    return ETW_NOT_SUPPORTED;
}

uint32_t writer_set_traits(uint64_t handle, const void *traits, size_t size)
{
    (void)handle, (void)traits, (void)size;
    return ETW_NOT_SUPPORTED;
}

uint32_t writer_write(uint64_t handle, const struct writer_descriptor *descriptor,
                      const struct guid *activity, const struct writer_part *parts, size_t count)
{
    (void)handle, (void)descriptor, (void)activity, (void)parts, (void)count;
    return ETW_NOT_SUPPORTED;
}

void writer_unregister(uint64_t handle)
{
    (void)handle;
}
