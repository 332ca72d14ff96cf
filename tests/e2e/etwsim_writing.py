"""The simulated host's functions for providers, which write events. Part of Calls."""

import dataclasses
import itertools
import struct

from etwsim_arguments import require
from etwsim_events import BITS_64, NO_GUID, Event, guid_text, record_size
from etwsim_kernel import BUFFER_HEADER_BYTES, Registration

U32 = 0xFFFFFFFF
SET_TRAITS, USE_DESCRIPTOR_TYPE = 2, 3
DATA, METADATA, TRAITS = range(3)
RELATED_ITEM, METADATA_ITEM, TRAITS_ITEM = 1, 11, 12
TRACELOGGING_CHANNEL = 11
DESCRIPTOR = "<HBBBBHQ"


@dataclasses.dataclass
class Writer:
    """What EventRegister returns."""
    process: int
    guid: bytes
    registration: Registration
    traits: bytes = None
    has_types: bool = False  # Otherwise every data descriptor counts as data.


def is_counted_and_named(blob):
    """Traits and metadata both start with their own size, and hold a name with a terminator."""
    return len(blob) > 2 and struct.unpack_from("<H", blob)[0] == len(blob) and 0 in blob[2:]


class Writing:
    def __init__(self):
        self._writers = {}
        self._writer_handles = itertools.count(0x20_0000_0001)  # Too wide for a careless cast.
        self._cpus = itertools.count()
        self.tamper = lambda event: event

    def _writer(self, call, handle):
        writer = self._writers.get(handle)
        require(writer and writer.process == call.process, 6, "the provider is not registered")
        call.entry["provider"] = guid_text(writer.guid)
        return writer

    def EventRegister(self, call, provider, callback, context, out):
        require(out, 87, "the handle's address is NULL")
        call.caller.pack("<Q", out, 0)
        guid = call.guid(provider)
        call.admit(provider=guid_text(guid))
        require(not callback, 50, "an enable callback is not simulated")
        handle = next(self._writer_handles)
        registration = Registration(call.caller.pid, False, False, "etwmeter.exe")
        self._writers[handle] = Writer(call.process, guid, registration)
        self.kernel.register(guid, registration)
        call.caller.pack("<Q", out, handle)

    def EventUnregister(self, call, handle):
        if handle:
            writer = self._writer(call, handle)
            call.admit()
            del self._writers[handle]
            self.kernel.registrations[writer.guid].remove(writer.registration)
            if not self.kernel.registrations[writer.guid]:
                del self.kernel.registrations[writer.guid]

    def EventSetInformation(self, call, handle, kind, address, size):
        writer, kind, size = self._writer(call, handle), kind & U32, size & U32
        call.admit(information_class=kind)
        require(kind in (SET_TRAITS, USE_DESCRIPTOR_TYPE), 50)
        require(address and size < 2**16, 87, f"the information is NULL, or has {size} bytes")
        data = call.caller.read(address, size)
        if kind == USE_DESCRIPTOR_TYPE:
            require(data in (b"\0", b"\1"), 87, "the information is not one BOOLEAN")
            writer.has_types = data == b"\1"
            return
        require(is_counted_and_named(data), 87, "the traits are malformed")
        require(writer.traits is None, 87, "the traits are set already")
        writer.traits, writer.has_types = data, True

    def EventWrite(self, call, handle, descriptor, count, array):
        return self.EventWriteTransfer(call, handle, descriptor, 0, 0, count, array)

    def EventWriteTransfer(self, call, handle, descriptor, activity, related, count, array):
        if not handle:
            return  # As after a failed registration: nothing happens.
        writer, count = self._writer(call, handle), count & U32
        require(descriptor, 87, "the descriptor is NULL")
        id, version, channel, level, opcode, task, keywords = call.caller.unpack(
            DESCRIPTOR, descriptor)
        call.admit(id=id, channel=channel, opcode=opcode)
        require(count <= 128 and (array or not count), 87, f"{count} data descriptors")
        call.expect(level and keywords, "an event has no level or no keyword")
        items, payload = read_data(call, writer, array, count)
        call.expect((METADATA_ITEM in items) == (channel == TRACELOGGING_CHANNEL),
                    "TraceLogging metadata and channel 11 go only together")
        if related:
            items[RELATED_ITEM] = call.guid(related)
        # A thread may move between any two events.
        event = Event(writer.guid, id, version, channel, level, opcode, task, keywords,
                      call.caller.pid, call.caller.thread, self.kernel.clock.now(),
                      next(self._cpus), BITS_64, call.guid(activity) if activity else NO_GUID,
                      tuple(sorted(items.items())), payload)
        return self._write(event)

    def _write(self, event):
        """Only a session that wants the event can make the call fail."""
        result = 0
        event = self.tamper(event)
        for session in self.kernel.enablers(event.provider) if event else ():
            lost = session.counters["events_lost"]
            session.offer(event)
            if session.counters["events_lost"] > lost:
                size = record_size(event)
                fits = size <= session.buffer_kb * 1024 - BUFFER_HEADER_BYTES
                result = 534 if size > 0xFFFF else 8 if fits else 234
        return result


def read_data(call, writer, array, count):
    """Returns the extended items and the payload. Registered traits go with every event."""
    parts = {DATA: b"", METADATA: b"", TRAITS: b""}
    for index in range(count):
        pointer, size, kind = call.caller.unpack("<QII", array + 16 * index)
        require(size < 2**16, 534)
        call.expect(kind in parts, f"a data descriptor has Reserved = {kind:#x}")
        call.expect(writer.has_types or not kind,
                    "a data descriptor has a type, which counts only after EventSetInformation")
        kind = kind if writer.has_types and kind in parts else DATA
        call.expect(kind == DATA or not parts[DATA], "metadata comes after the data")
        parts[kind] += call.caller.read(pointer, size) if size else b""
    call.expect(not parts[METADATA] or is_counted_and_named(parts[METADATA]),
                "the event's metadata is malformed")
    call.expect(not parts[TRAITS] or parts[TRAITS] == writer.traits,
                "the event's traits are not those that were set")
    items = {METADATA_ITEM: parts[METADATA], TRAITS_ITEM: writer.traits}
    return {kind: data for kind, data in items.items() if data}, parts[DATA]
