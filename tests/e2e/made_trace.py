"""Writing made-up events as a trace file."""

import struct

from etwsim_events import CLASSIC

START = 133485408000000000  # 2024-01-01 as a FILETIME
BUFFER_BYTES = 128 * 1024


def pack_event(event, stamp):
    if event.flags & CLASSIC:
        return struct.pack(
            "<H4BHIIq16s8x", 48 + len(event.payload), 0x14, 0xC0, event.opcode, 0, event.version,
            event.tid, event.pid, stamp, event.provider,
        ) + event.payload
    items = b""
    for index, (kind, data) in enumerate(event.extended, 1):
        padded = data + bytes(-len(data) % 8)
        items += struct.pack("<4H", 8 + len(padded), kind, index < len(event.extended), len(data))
        items += padded
    return struct.pack(
        "<HBBHHIIq16sH4BHQ8x16s", 80 + len(items) + len(event.payload), 0x13, 0xC0, bool(items), 0,
        event.tid, event.pid, stamp, event.provider, event.id, event.version, event.channel,
        event.level, event.opcode, event.task, event.keywords, event.activity,
    ) + items + event.payload


def pack_buffer(packed, kind=0):
    body = b"".join(record + bytes(-len(record) % 8) for record in packed)
    header = struct.pack("<I44xIHH16x", BUFFER_BYTES, 72 + len(body), 0, kind)
    return (header + body).ljust(BUFFER_BYTES, b"\xff")


def write_trace(path, events):
    header = struct.pack("<I4BII8x16xIIII192xqqqII", BUFFER_BYTES, 10, 0, 1, 5, 19045, 1, 1, 8,
                         0, 3000, START, 10**7, START, 1, 0) + bytes(4)
    first = struct.pack("<HBBHHIIq8x", 2, 2, 0xC0, 32 + len(header), 0, 1, 1, 0) + header
    buffers, used = [[]], 0
    for n, event in enumerate(events, 1):
        record = pack_event(event, n * 10**7)
        used += len(record) + 7
        if used > BUFFER_BYTES - 72:
            buffers.append([])
            used = len(record) + 7
        buffers[-1].append(record)
    path.write_bytes(pack_buffer([first], 4) + b"".join(map(pack_buffer, buffers)))
    return path
