"""Makes raw Windows calls through etwsim_probe.exe, for the simulator's own tests."""

import collections
import struct
import subprocess
import uuid

from processes import ROOT, environment, wait_until

REAL_TIME = 0x8000100
SYSTEM = REAL_TIME | 0x2000000
QUERY, STOP, UPDATE, FLUSH = range(4)

# The offsets of EVENT_TRACE_PROPERTIES.
FIELDS = {"size": 0, "handle": 8, "clock": 40, "wnode_flags": 44, "buffer_kb": 48, "minimum": 52,
          "maximum": 56, "file_size": 60, "mode": 64, "timer": 68, "flags": 72, "buffers": 80,
          "free": 84, "events_lost": 88, "written": 92, "log_lost": 96, "realtime_lost": 100,
          "thread": 104, "file_offset": 112, "name_offset": 116}

Record = collections.namedtuple(
    "Record", "arrival flags pid stamp provider id version opcode cpu payload items raw")


def guid(text):
    return uuid.UUID(text).bytes_le


def parse_record(line):
    _, arrival, raw, payload, *items = line.split(" ")
    raw = bytes.fromhex(raw)
    flags, pid, stamp, provider, *rest = struct.unpack_from("<4xH6xIq16sHB2xB34xH", raw)
    items = {int(kind): bytes.fromhex(data) for kind, data in (each.split(":") for each in items)}
    return Record(int(arrival), flags, pid, stamp, str(uuid.UUID(bytes_le=provider)), *rest,
                  bytes.fromhex(payload), items, raw)


class Probe:
    def __init__(self, host, output):
        self._output = output
        exe = host.program(host.tools / "etwsim_probe.exe").path
        with output.open("wb") as stderr:
            self.process = subprocess.Popen(
                [ROOT / "scripts/wine.sh", exe], env=environment(), stdin=subprocess.PIPE,
                stdout=subprocess.PIPE, stderr=stderr, text=True)
        self._memory, *self._callbacks = map(int, self.process.stdout.readline().split())
        self._used = 0
        self.last_error = None

    def kill(self):
        with self.process:
            self.process.kill()

    def _ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, f"the probe has ended: {self._output.read_text()[-2000:]}"
        return answer

    def put(self, data, room=0):
        """Returns the address of a copy, with at least `room` bytes."""
        offset, self._used = self._used, self._used + (max(len(data), room) + 15 & ~7)
        self._ask("put", offset, data.hex())
        return self._memory + offset

    def get(self, address, size):
        return bytes.fromhex(self._ask("get", address - self._memory, size))

    def number(self, address, size=4):
        return int.from_bytes(self.get(address, size), "little")

    def call(self, function, *arguments, bits=32):
        """Text and bytes are passed by address."""
        arguments = [(a + "\0").encode("utf-16le") if isinstance(a, str) else a for a in arguments]
        numbers = [self.put(a) if isinstance(a, bytes) else a for a in arguments]
        result, self.last_error = map(int, self._ask(function, *numbers, 0).split())
        return result % 2**bits

    def block(self, session_guid=None, **fields):
        data = bytearray(120)
        data[24:40] = guid(session_guid) if session_guid else bytes(16)
        for name, value in {"size": 4220, "wnode_flags": 0x20000, "name_offset": 120,
                            **fields}.items():
            struct.pack_into("<I", data, FIELDS[name], value)
        return self.put(data, 4220)

    def read_block(self, address):
        data = self.get(address, 400)
        return {"name": data[120:].decode("utf-16le").partition("\0")[0],
                **{name: struct.unpack_from("<I", data, at)[0] for name, at in FIELDS.items()}}

    def try_start(self, name, **fields):
        """Returns the result and the handle."""
        out = self.put(bytes(8))
        result = self.call("StartTraceW", out, name, self.block(**{"mode": REAL_TIME, **fields}))
        return result, self.number(out, 8)

    def start(self, name="test", **fields):
        result, handle = self.try_start(name, **fields)
        assert result == 0
        return handle

    def control(self, target, code, **fields):
        """By name or by handle. Returns the result and the block."""
        block = self.block(**fields)
        arguments = (0, target) if isinstance(target, str) else (target, 0)
        return self.call("ControlTraceW", *arguments, block, code), self.read_block(block)

    def enable(self, handle, provider, code=1, level=255, any=0, all=0, timeout=0, properties=0,
               filters=()):
        array = b"".join(struct.pack("<QII", self.put(data), len(data), kind)
                         for kind, data in filters)
        parameters = struct.pack("<II24xQI4x", 2, properties, self.put(array), len(filters))
        return self.call("EnableTraceEx2", handle, guid(provider), code, level, any, all, timeout,
                         parameters)

    def open(self, name="test", mode=0x10001100, context=0):
        on_record, on_buffer = self._callbacks
        logfile = struct.pack("<8xQ12xI368xQ16xQ8xQ", self.put((name + "\0").encode("utf-16le")),
                              mode, on_buffer, on_record, context)
        return self.call("OpenTraceW", logfile, bits=64)

    def consume(self, handle):
        self._ask("consume", handle)
        return handle

    def lines(self, word):
        return [line for line in self._output.read_text().split("\n")[:-1] if line.startswith(word)]

    def records(self):
        return [parse_record(line) for line in self.lines("event ")]

    def returned(self):
        """Waits for ProcessTrace, and gives its result."""
        return int(wait_until(lambda: self.lines("returned "), "ProcessTrace")[-1].split()[1])

    def fetch(self, function, *arguments):
        """For TDH: asks for the size, then the data. Returns that, or the error."""
        size = self.put(bytes(4))
        if (result := self.call(function, *arguments, 0, size)) != 122:
            return result
        buffer = self.put(b"", self.number(size))
        assert self.call(function, *arguments, buffer, size) == 0
        return self.get(buffer, self.number(size))

    def clock(self, function):
        value = self.put(bytes(8))
        self.call(function, value)
        return self.number(value, 8)
