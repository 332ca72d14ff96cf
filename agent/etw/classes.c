#include "etw/classes.h"

const struct guid class_process = GUID_INIT(0x3d6fa8d0, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c);
const struct guid class_thread = GUID_INIT(0x3d6fa8d1, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c);
const struct guid class_image = GUID_INIT(0x2cb15d1d, 0x5fc1, 0x11d2, 0xabe1, 0x00a0c911f518);
const struct guid class_perf_info = GUID_INIT(0xce1dbfb4, 0x137e, 0x4da6, 0x87b0, 0x3f59aa102cbc);
const struct guid class_stack_walk = GUID_INIT(0xdef2fe46, 0x7bd6, 0x4b80, 0xbd94, 0xf57fe20d0ce3);
const struct guid class_system_config =
    GUID_INIT(0x01853a65, 0x418f, 0x4f36, 0xaefc, 0xdc0f1d2fd235);
const struct guid class_loss_notice = GUID_INIT(0x6a399ae0, 0x4bc6, 0x4de9, 0x870b, 0x3657f8947e7e);
