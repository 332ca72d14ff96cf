"""Made-up kernel and .NET events about processes, modules, samples and stacks."""

import struct

from etwsim_events import kernel_event, make_event, wide

KERNEL = 0xFFFFF80000000000
CLR = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"
CLR_RUNDOWN = "a669021c-c450-4609-a035-5af59af4df18"
START, END, AT_START, AT_END, LOAD = 1, 2, 3, 4, 10
DISK = {
    "providers": {"disk": "kernel/DiskIo"},
    "spans": {"read": {"start": {"from": "disk/12", "key": "Irp", "set": {"stack": "$stack"}},
                       "stop": {"from": "disk/10", "key": "Irp"}}},
    "logs": [{"log": "read", "from": "span/read", "attributes": {"stack": "stack"}}],
}


def process(opcode, pid, name):
    return kernel_event("Process", opcode, struct.pack("<QIIII4x", 0, pid, 4, 0, 0)
                        + name.encode() + b"\0" + wide(""))


def thread(opcode, pid, tid):
    return kernel_event("Thread", opcode, struct.pack("<II60x", pid, tid))


def image(opcode, pid, base, name, size=0x1000):
    return kernel_event("Image", opcode, struct.pack("<QQI36x", base, size, pid)
                        + wide("\\Device\\HarddiskVolume2\\" + name))


def method(provider, id, pid, base, namespace, name):
    return make_event(provider, id, struct.pack("<16xQI8x", base, 0x10) + wide(namespace)
                      + wide(name) + wide("void ()"), pid=pid)


def sample(tid, address):
    return kernel_event("PerfInfo", 46, struct.pack("<QIHH", address, tid, 1, 0), pid=2**32 - 1,
                        tid=2**32 - 1)


def walk(stamp, pid, tid, *frames):
    return kernel_event("StackWalk", 32,
                        struct.pack(f"<qII{len(frames)}Q", stamp, pid, tid, *frames))


def read_start(irp):
    return kernel_event("DiskIo", 12, struct.pack("<QI", irp, 1004), version=3)


def read_end(irp):
    return kernel_event("DiskIo", 10, struct.pack("<32xQQI", irp, 1, 1004), version=3)
