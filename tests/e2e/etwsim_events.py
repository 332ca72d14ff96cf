"""Events of the simulated host: made up or recorded, and what turns the kernel's on."""

import collections
import functools
import hashlib
import struct
import tempfile
import uuid
from pathlib import Path

from processes import Program

# `provider` and `activity` are bytes. `extended` is a tuple of (type, bytes). `flags` are the
# header's. `stamp` None means the time of writing.
Event = collections.namedtuple(
    "Event", "provider id version channel level opcode task keywords pid tid stamp cpu flags "
    "activity extended payload")

WPP, BITS_32, BITS_64, CLASSIC = 0x8, 0x20, 0x40, 0x100
NO_GUID = bytes(16)


def guid_bytes(text):
    return uuid.UUID(text).bytes_le


def guid_text(data):
    return str(uuid.UUID(bytes_le=bytes(data)))


def hash_name(name):
    namespace = bytes.fromhex("482C2DB2C39047C887F81A15BFC130FB")
    digest = bytearray(hashlib.sha1(namespace + name.upper().encode("utf-16be")).digest()[:16])
    digest[7] = digest[7] & 0x0F | 0x50
    return bytes(digest)


def wide(text):
    return (text + "\0").encode("utf-16le", "surrogatepass")


CLASSES = {name: guid_bytes(guid) for name, guid in {
    "EventTrace": "68fdd900-4a3e-11d1-84f4-0000f80464e3",
    "DiskIo": "3d6fa8d4-fe05-11d0-9dda-00c04fd7ba7c",
    "PageFault": "3d6fa8d3-fe05-11d0-9dda-00c04fd7ba7c",
    "Process": "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c",
    "FileIo": "90cbdc39-4a3e-11d1-84f4-0000f80464e3",
    "Thread": "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c",
    "TcpIp": "9a280ac0-c8e0-11d1-84e2-00c04fb998a2",
    "UdpIp": "bf3a50c5-a9c9-4988-a005-2df0b7c80f80",
    "Registry": "ae53722e-c863-11d2-8659-00c04fa321a1",
    "DbgPrint": "13976d09-a327-438c-950b-7f03192815c7",
    "SystemConfig": "01853a65-418f-4f36-aefc-dc0f1d2fd235",
    "PerfInfo": "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc",
    "Object": "89497f50-effe-4440-8cf2-ce6b1cdcaca7",
    "Image": "2cb15d1d-5fc1-11d2-abe1-00a0c911f518",
    "StackWalk": "def2fe46-7bd6-4b80-bd94-f57fe20d0ce3",
    "ALPC": "45d8cccd-539f-4b72-a8b7-5c683142609a",
    "SplitIo": "d837ca92-12b9-44a5-ad6a-3a65b3578aa8",
}.items()}
CLASS_NAMES = {guid: name for name, guid in CLASSES.items()}
LOSS_NOTICE = guid_bytes("6a399ae0-4bc6-4de9-870b-3657f8947e7e")
ANY = range(256)

# The flags that must all be on, by class and opcode.
FLAGS = {(CLASSES[name], opcode): flags for flags, name, opcodes in [
    (0x1, "Process", [1, 2, 3, 4, 11, 39]),
    (0x2, "Thread", [1, 2, 3, 4, 72]),
    (0x4, "Image", [10, 2, 3, 4]),
    (0x8, "Process", [32, 33]),
    (0x10, "Thread", [36]),
    (0x20, "PerfInfo", [66, 68, 69]),
    (0x40, "PerfInfo", [50, 67]),
    (0x80, "PerfInfo", [51, 52]),
    (0x100, "DiskIo", [10, 11, 14]),
    (0x300, "FileIo", [0, 32, 35, 36]),
    (0x400, "DiskIo", [12, 13, 15]),
    (0x800, "Thread", [50]),
    (0x1000, "PageFault", range(10, 16)),
    (0x2000, "PageFault", [32]),
    (0x4000, "PageFault", [98, 99]),
    (0x8000, "FileIo", range(37, 41)),
    (0x10000, "TcpIp", ANY),
    (0x10000, "UdpIp", ANY),
    (0x20000, "Registry", ANY),
    (0x40000, "DbgPrint", [32]),
    (0x100000, "ALPC", ANY),
    (0x200000, "SplitIo", ANY),
    (0x800000, "DiskIo", [34, 35, 37, 52, 53]),
    (0x1000000, "PerfInfo", [46]),
    (0x2000000, "FileIo", [76]),
    (0x4000000, "FileIo", [*range(64, 76), 77]),
] for opcode in opcodes}


def hooks(**opcodes):
    return {(CLASSES[name], opcode) for name, each in opcodes.items() for opcode in each}


# The payloads that begin with a raw stamp.
STAMPED = hooks(PageFault=[32], Registry=[*range(10, 28)], PerfInfo=[50, 66, 67, 68, 69],
                StackWalk=[32, 37, 38])
KNOWN_STACK_HOOKS = hooks(
    Process=[1, 10, 11], Thread=[1, 36, 50], DiskIo=[12, 13, 15], FileIo=[*range(64, 76), 77, 37],
    PageFault=[*range(10, 16), 32, 98], Registry=[*range(10, 24), 26], PerfInfo=[46, 47, 51, 52],
    ALPC=range(33, 38), Object=range(32, 35))


def make_event(provider, id=0, payload=b"", *, version=0, channel=0, level=4, opcode=0, task=0,
               keywords=0, pid=1000, tid=1004, stamp=None, cpu=0, flags=BITS_64, activity=None,
               related=None, stack=None, extended=()):
    """`extended` maps item types to bytes; `related` (a GUID) and `stack` (addresses) add to it."""
    items = dict(extended)
    if related is not None:
        items[1] = guid_bytes(related)
    if stack is not None:
        items[6] = struct.pack(f"<{len(stack) + 1}Q", 0, *stack)
    return Event(provider if isinstance(provider, bytes) else guid_bytes(provider), id, version,
                 channel, level, opcode, task, keywords, pid, tid, stamp, cpu, flags,
                 guid_bytes(activity) if activity else NO_GUID, tuple(items.items()), payload)


def kernel_event(name, opcode, payload=b"", version=2, **fields):
    """An event of one of CLASSES."""
    return make_event(CLASSES[name], 0, payload, opcode=opcode, version=version,
                      **{"level": 0, "flags": CLASSIC | BITS_64, **fields})


def tracelogging(provider, name, fields, extended=(), **header):
    """A TraceLogging event of the provider with that name. A field's value is a str, an int (sent
    as 64 bits), or a pair of the in-type's number and the bytes."""
    metadata, payload = b"\0" + name.encode() + b"\0", b""
    for field, value in fields.items():
        if isinstance(value, str):
            value = (1, wide(value))
        elif isinstance(value, int):
            value = (9, struct.pack("<q", value))
        metadata += field.encode() + bytes([0, value[0]])
        payload += value[1]
    items = {kind: struct.pack("<H", len(data) + 2) + data
             for kind, data in [(12, provider.encode() + b"\0"), (11, metadata)]}
    return make_event(hash_name(provider), 0, payload, extended={**items, **dict(extended)},
                      **{"channel": 11, **header})


def selector(event):
    return event.provider, event.opcode if event.flags & CLASSIC else event.id


def shifted(event, shift):
    payload = event.payload
    if (event.provider, event.opcode) in STAMPED and any(payload[:8]):
        stamp = int.from_bytes(payload[:8], "little") + shift
        payload = (stamp % 2**64).to_bytes(8, "little") + payload[8:]
    return event._replace(stamp=event.stamp + shift, payload=payload)


RECORD = struct.Struct("<4HIIq16sHBBBBHQ8x16s4H")


def record_size(event):
    return 80 + len(event.payload) + sum(8 + len(data) for _, data in event.extended)


def pack_record(event, stamp, logger):
    """As records_windows.c reads it."""
    flags = event.flags | 0x200 | bool(event.extended)
    items = b"".join(struct.pack("<HH", kind, len(data)) + data for kind, data in event.extended)
    return RECORD.pack(
        record_size(event), 0, flags, 0, event.tid, event.pid, stamp, event.provider, event.id,
        event.version & 0xFF, event.channel, event.level, event.opcode, event.task, event.keywords,
        event.activity, event.cpu, logger, len(event.extended), len(event.payload),
    ) + items + event.payload


Trace = collections.namedtuple("Trace", "events frequency providers")
ROW = struct.Struct("<16s16sqqQ4I4H4BI")


def split_items(chain):
    while chain:
        total, kind, _, size = struct.unpack_from("<4H", chain)
        yield kind, chain[8:8 + size]
        chain = chain[max(total, 8):]


@functools.lru_cache(maxsize=2)
def load_trace(tools, path):
    with tempfile.TemporaryDirectory() as folder:
        Program(tools / "etwsim_export.exe", [])(path, Path(folder, "rows"))
        rows = Path(folder, "rows").read_bytes()
    events, offset, frequency = [], 0, None
    while offset < len(rows):
        (provider, activity, stamp, frequency, keywords, pid, tid, extended_size, size, id, version,
         task, cpu, opcode, level, channel, pointer_size, kind) = ROW.unpack_from(rows, offset)
        start = offset + ROW.size + extended_size
        items = tuple(split_items(rows[start - extended_size:start]))
        offset = start + size
        flags = (0, 0, CLASSIC, WPP)[kind] | (BITS_32 if pointer_size == 4 else BITS_64)
        events.append(Event(provider, 0 if flags & CLASSIC else id, version, channel, level, opcode,
                            task, keywords, pid, tid, stamp, cpu, flags, activity, items,
                            rows[start:offset]))
    providers = {event.provider for event in events if not event.flags & (CLASSIC | WPP)}
    return Trace(events, frequency, sorted(providers))
