"""The files of the simulated host's sessions: uncompressed .etl, with the fewest kinds of record
that the format allows."""

import re
import struct
from pathlib import Path

from etwsim_arguments import require
from etwsim_events import BITS_32, CLASSIC, WPP, wide
from etwsim_kernel import BUFFER_HEADER_BYTES

CIRCULAR, NEW_FILE, SIZE_IN_KB = 0x2, 0x8, 0x2000


def pad(data):
    return data + bytes(-len(data) % 8)


def pack_event(event):
    is_narrow = event.flags & BITS_32
    if event.flags & WPP:
        return struct.pack("<HBBHH16sqII", 40 + len(event.payload), 0, 0x90, event.id,
                           0x6A if is_narrow else 0xAA, event.provider, event.stamp, event.tid,
                           event.pid) + event.payload
    if event.flags & CLASSIC:
        return struct.pack("<HBBBBHIIq16s8x", 48 + len(event.payload), 0x0A if is_narrow else 0x14,
                           0xC0, event.opcode, event.level, event.version, event.tid, event.pid,
                           event.stamp, event.provider) + event.payload
    body = b"".join(
        struct.pack("<4H", 8 + len(pad(data)), kind, number < len(event.extended), len(data))
        + pad(data) for number, (kind, data) in enumerate(event.extended, 1)) + event.payload
    return struct.pack("<HBBHHIIq16sHBBBBHQ8x16s", 80 + len(body), 0x12 if is_narrow else 0x13,
                       0xC0, bool(event.extended), 0, event.tid, event.pid, event.stamp,
                       event.provider, event.id, event.version, event.channel, event.level,
                       event.opcode, event.task, event.keywords, event.activity) + body


class LogFile:
    """Creating one makes the checks of StartTraceW, and replaces any file of that name."""

    def __init__(self, session, pattern, max_size):
        self._session, self._pattern, self.max_size = session, pattern, max_size
        self._limit = max_size * (2**10 if session.mode & SIZE_IN_KB else 2**20)
        self._buffer_bytes = session.buffer_kb * 1024
        self._number = 1
        self._sequence = 0
        self.is_full = False
        kernel = session.kernel
        require(re.match(r"Z:\\", pattern), 161, f"{pattern} is not a full path on Wine's drive Z")
        require(self._path.parent.is_dir(), 3)
        require(not any(each.file and each.file.name.lower() == self.name.lower()
                        for each in kernel.sessions.values()), 161)
        require(self._limit <= kernel.settings.disk_bytes, 112)
        self._begin()

    @property
    def name(self):
        rolls = self._session.mode & NEW_FILE
        return self._pattern.replace("%d", str(self._number)) if rolls else self._pattern

    @property
    def _path(self):
        return Path(self.name[2:].replace("\\", "/"))

    def _begin(self):
        self._path.write_bytes(b"")
        self._started = self._session.kernel.clock.now()
        self._written = 1
        self._write_header(end_time=0)

    def _write_buffer(self, slot, cpu, records):
        data = b"".join(map(pad, records))
        header = struct.pack("<I12xqq8xHH4xIHH16x", self._buffer_bytes,
                             self._session.kernel.clock.now(), self._sequence if slot else 0, cpu,
                             self._session.handle, BUFFER_HEADER_BYTES + len(data), 0x20,
                             0 if slot else 4)
        assert len(header + data) <= self._buffer_bytes
        with self._path.open("r+b") as file:
            file.seek(slot * self._buffer_bytes)
            file.write((header + data).ljust(self._buffer_bytes, b"\xff"))

    def _write_header(self, end_time):
        session = self._session
        clock, settings, lost = session.kernel.clock, session.kernel.settings, session.statistics()
        payload = struct.pack(
            "<I4BIIq8I192x3qII", self._buffer_bytes, 10, 0, 1, 5, settings.build, settings.cpus,
            end_time, 156250, self.max_size, session.mode, self._written if end_time else 0, 1, 8,
            lost["events_lost"], 2400, clock.filetime(0), clock.frequency,
            clock.filetime(self._started), 1, lost["log_buffers_lost"],
        ) + wide(session.name) + wide(self.name)
        record = struct.pack("<HBBHHIIq8x", 2, 0x02, 0xC0, 32 + len(payload), 0, 8, 4,
                             self._started)
        self._write_buffer(0, 0, [record + payload])

    def write(self, cpu, events):
        slots = self._limit // self._buffer_bytes or float("inf")
        if self._written >= slots and self._session.mode & NEW_FILE:
            self.close()
            self._number += 1
            self._begin()
        slot = self._written
        if slot >= slots and self._session.mode & CIRCULAR:
            slot = 1 + (slot - 1) % (slots - 1)
        self.is_full = slot >= slots
        if not self.is_full:
            self._sequence += 1
            self._written += 1
            self._write_buffer(slot, cpu, map(pack_event, events))

    def close(self):
        clock = self._session.kernel.clock
        self._write_header(end_time=clock.filetime(clock.now()))


def save_ring(session, name):
    """A flush of a buffering session that names a file. The header has the time of the flush, so it
    is newer than every event."""
    require(len(wide(name)) <= 2050, 161, "the file's name has over 1024 characters")
    buffers = [*session.ring, *((cpu, events) for cpu, (_, events) in session.filling.items())]
    file = LogFile(session, name, 0)
    room = session.kernel.settings.disk_bytes // (session.buffer_kb * 1024) - 1
    for cpu, events in buffers[:max(room, 0)]:
        file.write(cpu, events)
    require(len(buffers) <= room, 112)
    file.close()
    if not session.kernel.settings.saving_keeps_ring:
        session.ring.clear()
        session.filling.clear()
