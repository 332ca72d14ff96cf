"""How the simulated host reads the arguments of a call, refuses it, and writes its results."""

import collections
import struct

from etwsim_events import wide
from etwsim_kernel import PAGED, SYSTEM_LOGGER
from etwsim_schemas import text_at

TRACED_GUID = 0x20000
BLOCK = struct.Struct("<IIQq16sII8I6IQII")
Block = collections.namedtuple(
    "Block", "size provider_id handle time guid clock wnode_flags buffer_kb min_buffers "
    "max_buffers max_file_size mode flush_timer flags age_limit buffers free_buffers events_lost "
    "buffers_written log_buffers_lost realtime_buffers_lost thread file_offset name_offset")

# A mode, and those that it cannot join.
EXCLUSIONS = {0x1: 0xA, 0x2: 0xD, 0x4: 0x90A, 0x100: 0x800, 0x400: 0x10F, SYSTEM_LOGGER: PAGED}
FILTERS = {0x80000004: "pids", 0x80000008: "executables", 0x80000100: "payload",
           0x80000200: "event_ids", 0x80000400: "event_names", 0x80001000: "stack_ids",
           0x80002000: "stack_names", 0x80004000: "stack_level_keywords"}


class Refusal(Exception):
    """Ends a call with an error code. A cause makes it a violation too."""

    def __init__(self, code, cause=None):
        self.code, self.cause = code, cause


def require(condition, code, cause=None):
    if not condition:
        raise Refusal(code, cause)


class Call:
    """One call in progress."""

    def __init__(self, calls, caller, entry):
        self._calls, self.caller, self.entry = calls, caller, entry
        self.process = entry["process"]
        self.late_result = 0

    def expect(self, condition, cause):
        """For misuse that Windows lets pass."""
        if not condition:
            self._calls.kernel.violations.append(f"{self.caller.function}: {cause}")

    def admit(self, standing=None, **arguments):
        """`standing` is the code after which the call has still taken effect."""
        self.entry.update(arguments)
        for fault in list(self._calls.faults):
            if fault["times"] == 0 or any(self.entry.get(key) != value
                                          for key, value in fault["match"].items()):
                continue
            if fault["times"] is not None:
                fault["times"] -= 1
            if "seconds" in fault:
                self._calls.pause(fault["seconds"])
            else:
                require(fault["code"] == standing, fault["code"])
                self.late_result = standing

    def guid(self, address):
        require(address, 87, "the GUID is NULL")
        return self.caller.read(address, 16)

    def answer(self, data, buffer, size_address, size=None):
        """The convention of a buffer that the caller grows after 122."""
        require(size_address, 87, "the size is NULL")
        if size is None:
            [size] = self.caller.unpack("<I", size_address)
        require(buffer or not size, 87, "the buffer is NULL but has a size")
        self.caller.pack("<I", size_address, len(data))
        require(size >= len(data), 122)
        self.caller.write(buffer, data + b"\xdd" * min(size - len(data), 2**20))


def read_block(call, address, from_query=False):
    """Returns the fields, and the name of the file."""
    require(address, 87, "the properties are NULL")
    block = Block._make(call.caller.unpack(BLOCK.format, address))
    require(BLOCK.size <= block.size <= 2**20, 24, f"Wnode.BufferSize is {block.size}")
    data = call.caller.read(address, block.size)
    for offset in (block.name_offset, block.file_offset):
        require(offset == 0 or BLOCK.size <= offset < block.size and offset % 2 == 0, 87,
                f"the offset {offset} is outside the room for names")
    call.expect(not block.name_offset or block.name_offset != block.file_offset,
                "both names have one offset")
    call.expect(from_query or not any(block[15:22]), "the block holds an earlier call's results")
    return block, text_at(data, block.file_offset)


def name_fits(block, name):
    end = block.file_offset if block.file_offset > block.name_offset else block.size
    return block.name_offset + len(wide(name)) <= end


def write_block(call, address, block, session):
    """Returns whether the name fitted."""
    call.caller.write(address, BLOCK.pack(*block._replace(
        handle=session.handle, guid=session.guid, clock=session.clock, wnode_flags=TRACED_GUID,
        buffer_kb=session.buffer_kb, min_buffers=session.min_buffers,
        max_file_size=session.file.max_size if session.file else 0,
        max_buffers=session.max_buffers, mode=session.mode, flush_timer=session.flush_timer,
        flags=session.flags, age_limit=0, thread=session.thread, **session.statistics())))
    if block.file_offset:
        file = session.file.name if session.file else ""
        call.caller.write(address + block.file_offset, wide(file))
    if block.name_offset and name_fits(block, session.name):
        call.caller.write(address + block.name_offset, wide(session.name))
    return not block.name_offset or name_fits(block, session.name)


def check_mode(block, file):
    mode = block.mode
    require(not any(mode & bit and mode & others for bit, others in EXCLUSIONS.items()), 87,
            f"the modes {mode:#x} do not mix")
    require(block.max_file_size or not mode & 0x2A, 87, "the mode needs a file size")
    require(block.clock == 2 or not mode & 0x4, 87, "appending needs clock 2")
    require("%d" in file or not mode & 0x8, 87, "the file name lacks %d")
    require(file or mode & 0x500, 161, "the session has neither a file nor a real-time mode")
    require(file or not mode & 0xB, 161, "a file mode has no file")
    require(not (file and mode & 0x400), 87, "a buffering session has no file")
    require(not mode & 0x824, 50, "this mode is not simulated")


def parse_filter(kind, data):
    """Returns the filter as tests see it, and whether it keeps to its limits."""
    if kind == "pids":
        pids = list(struct.unpack(f"<{len(data) // 4}I", data))
        return pids, 1 <= len(pids) <= 8
    if kind == "executables":
        names = data.decode("utf-16le", "replace").rstrip("\0").split(";")
        return names, len(data) <= 1024 and data.endswith(b"\0\0")
    if kind == "payload":
        return data, len(data) <= 4096
    if kind.endswith("ids"):
        allow, reserved, count = struct.unpack_from("<BBH", data)
        ids = list(struct.unpack(f"<{count}H", data[4:]))
        return {"allow": bool(allow), "ids": ids}, 1 <= count <= 64 and allow < 2 and not reserved
    any, all, level, allow, count = struct.unpack_from("<QQBBH", data)
    spec = {"allow": bool(allow), "level": level, "any": any, "all": all}
    if kind == "stack_level_keywords":
        return spec, len(data) == 24
    names = data[20:].decode(errors="replace").split("\0")
    return {**spec, "names": names[:count]}, 0 < count < len(names)


def read_parameters(call, address):
    """Returns the enable properties, the filters, and what is wrong with those."""
    if not address:
        return 0, {}, []
    version, properties, control, array, count = call.caller.unpack("<III16x4xQI4x", address)
    require(version == 2 and control == 0, 87, "Version is not 2, or ControlFlags is not 0")
    require(array or not count, 87, "the filters are NULL")
    filters, flaws = {}, [f"{count} filter descriptors"] if count > 8 else []
    for index in range(min(count, 8)):
        pointer, size, type = call.caller.unpack("<QII", array + 16 * index)
        require(type in FILTERS and size <= 2**16, 87, f"a filter of type {type:#x}, size {size}")
        kind = FILTERS[type]
        try:
            spec, within_limits = parse_filter(kind, call.caller.read(pointer, size))
        except struct.error:
            raise Refusal(87, f"the {kind} filter has the wrong size") from None
        if kind in filters:
            flaws.append(f"two {kind} filters")
        if within_limits:
            filters[kind] = spec
        else:
            flaws.append(f"the {kind} filter is outside its limits")
    return properties, filters, flaws
