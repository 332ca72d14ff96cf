#include "etw/writer.h"

#include <windows.h>

#include <evntprov.h>

/* EventProviderSetTraits, which MinGW's headers lack. */
enum { SET_TRAITS = 2 };

_Static_assert(sizeof(struct writer_descriptor) == sizeof(EVENT_DESCRIPTOR), "one layout");

static GUID windows_guid(const struct guid *guid)
{
    GUID aligned;
    memcpy(&aligned, guid, sizeof aligned);
    return aligned;
}

uint32_t writer_register(const struct guid *provider, uint64_t *handle)
{
    GUID id = windows_guid(provider);
    return EventRegister(&id, NULL, NULL, handle);
}

uint32_t writer_set_traits(uint64_t handle, const void *traits, size_t size)
{
    return EventSetInformation(handle, (EVENT_INFO_CLASS)SET_TRAITS, (void *)traits, (ULONG)size);
}

uint32_t writer_write(uint64_t handle, const struct writer_descriptor *descriptor,
                      const struct guid *activity, const struct writer_part *parts, size_t count)
{
    EVENT_DATA_DESCRIPTOR data[WRITER_MAX_PARTS] = {0};
    if (count > WRITER_MAX_PARTS) {
        return ETW_INVALID_PARAMETER;
    }
    for (size_t i = 0; i < count; i++) {
        data[i].Ptr = (uintptr_t)parts[i].bytes;
        data[i].Size = (ULONG)parts[i].size;
        data[i].Reserved = parts[i].type;
    }
    EVENT_DESCRIPTOR event;
    memcpy(&event, descriptor, sizeof event);
    GUID id = windows_guid(activity);
    return EventWriteTransfer(handle, &event, &id, NULL, (ULONG)count, count > 0 ? data : NULL);
}

void writer_unregister(uint64_t handle)
{
    EventUnregister(handle);
}
