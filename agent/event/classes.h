/* classes.h: the kernel's classes of classic events. */
#ifndef EVENT_CLASSES_H
#define EVENT_CLASSES_H

#include "event/event.h"

#define KERNEL_CLASS(name, ...) static const struct guid class_##name = GUID_INIT(__VA_ARGS__)

KERNEL_CLASS(event_trace, 0x68fdd900, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3);
KERNEL_CLASS(disk_io, 0x3d6fa8d4, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c);
KERNEL_CLASS(page_fault, 0x3d6fa8d3, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c);
KERNEL_CLASS(process, 0x3d6fa8d0, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c);
KERNEL_CLASS(file_io, 0x90cbdc39, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3);
KERNEL_CLASS(thread, 0x3d6fa8d1, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c);
KERNEL_CLASS(tcp_ip, 0x9a280ac0, 0xc8e0, 0x11d1, 0x84e2, 0x00c04fb998a2);
KERNEL_CLASS(udp_ip, 0xbf3a50c5, 0xa9c9, 0x4988, 0xa005, 0x2df0b7c80f80);
KERNEL_CLASS(registry, 0xae53722e, 0xc863, 0x11d2, 0x8659, 0x00c04fa321a1);
KERNEL_CLASS(dbg_print, 0x13976d09, 0xa327, 0x438c, 0x950b, 0x7f03192815c7);
KERNEL_CLASS(system_config, 0x01853a65, 0x418f, 0x4f36, 0xaefc, 0xdc0f1d2fd235);
KERNEL_CLASS(perf_info, 0xce1dbfb4, 0x137e, 0x4da6, 0x87b0, 0x3f59aa102cbc);
KERNEL_CLASS(object, 0x89497f50, 0xeffe, 0x4440, 0x8cf2, 0xce6b1cdcaca7);
KERNEL_CLASS(image, 0x2cb15d1d, 0x5fc1, 0x11d2, 0xabe1, 0x00a0c911f518);
KERNEL_CLASS(stack_walk, 0xdef2fe46, 0x7bd6, 0x4b80, 0xbd94, 0xf57fe20d0ce3);
KERNEL_CLASS(alpc, 0x45d8cccd, 0x539f, 0x4b72, 0xa8b7, 0x5c683142609a);
KERNEL_CLASS(split_io, 0xd837ca92, 0x12b9, 0x44a5, 0xad6a, 0x3a65b3578aa8);
KERNEL_CLASS(loss_notice, 0x6a399ae0, 0x4bc6, 0x4de9, 0x870b, 0x3657f8947e7e);

/* Merging adds these records with the stamp and thread of the event that they describe. */
KERNEL_CLASS(image_id, 0xb3e675d7, 0x2554, 0x4f18, 0x830b, 0x2762732560de);
KERNEL_CLASS(metadata, 0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671);

/* The kernel logs an image load, and takes the request for its stack, as a process event. */
enum { CLASS_IMAGE_LOAD_OPCODE = 10 };

static inline bool event_is_class(const struct event *event, const struct guid *guid)
{
    return event->kind == EVENT_KIND_CLASSIC && guid_equal(event->provider, guid);
}

#endif
