"""The simulated host's side of tests/etwsim: the clock page, and the calls that the DLL sends."""

import contextlib
import mmap
import select
import socket
import socketserver
import struct
import threading
import time
import traceback

FILETIME_HZ = 10_000_000
UNIX_EPOCH = 116444736000000000
NO_CEILING = 2**63 - 1


def real_filetime():
    return time.time_ns() // 100 + UNIX_EPOCH


class Clock:
    """The performance counter and the wall clock, in a file that programs map: see shim.h."""

    PORT, FREQUENCY, REAL_ORIGIN, SKEW, CEILING, WALL_ORIGIN, SLEPT = range(7)
    UPTIME_SECONDS = 86400

    def __init__(self, path):
        path.write_bytes(bytes(4096))
        with path.open("r+b") as file:
            self._page = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self._page[self.CEILING] = NO_CEILING
        self.set_frequency(3_579_545)

    def publish_port(self, port):
        self._page[self.PORT] = port

    def set_frequency(self, frequency):
        page = self._page
        self.frequency = page[self.FREQUENCY] = frequency
        self._latest = page[self.SKEW] = self.UPTIME_SECONDS * frequency
        page[self.REAL_ORIGIN] = real_filetime()
        page[self.WALL_ORIGIN] = page[self.REAL_ORIGIN] - self.UPTIME_SECONDS * FILETIME_HZ

    def _real_ticks(self):
        return (real_filetime() - self._page[self.REAL_ORIGIN]) * self.frequency // FILETIME_HZ

    def now(self):
        ticks = min(self._real_ticks() + self._page[self.SKEW], self._page[self.CEILING])
        self._latest = max(self._latest, ticks)
        return self._latest

    def filetime(self, ticks):
        return self._page[self.WALL_ORIGIN] + ticks * FILETIME_HZ // self.frequency

    def hold_at(self, ticks):
        """Moves the counter forward to `ticks`, and keeps it there."""
        self._page[self.CEILING] = ticks = max(ticks, self.now())
        self._page[self.SKEW] = ticks - self._real_ticks()

    def release(self):
        self._page[self.SKEW] = self.now() - self._real_ticks()
        self._page[self.CEILING] = NO_CEILING

    def sleep(self, seconds):
        assert self._page[self.CEILING] == NO_CEILING, "the host cannot sleep while it is fed"
        self._page[self.SKEW] += round(seconds * self.frequency)
        self._page[self.SLEPT] += round(seconds * FILETIME_HZ)

    def step_wall(self, seconds):
        self._page[self.WALL_ORIGIN] += round(seconds * FILETIME_HZ)


class BadPointer(Exception):
    pass


class Caller:
    """A thread of a program, stopped in a call. If the program dies, methods raise OSError."""

    RETURN, READ, READ_TEXT, WRITE, DELIVER, REPEAT = range(6)

    def __init__(self, link):
        self._link = link
        name, self.process, self.pid, self.thread, *self.arguments = struct.unpack(
            "<48sQII8Q", self._get(128))
        self.function = name.rstrip(b"\0").decode()
        self.last_error = 0

    def _get(self, size):
        data = b""
        while len(data) < size:
            if not (part := self._link.recv(size - len(data))):
                raise ConnectionResetError
            data += part
        return data

    def _ask(self, verb, address, size, data=b""):
        self._link.sendall(struct.pack("<3Q", verb, address, size) + data)
        [answer] = struct.unpack("<q", self._get(8))
        if answer < 0:
            raise BadPointer(f"the {size} bytes at {address:#x} are not all the caller's")
        return answer

    def read(self, address, size):
        return self._get(self._ask(self.READ, address, size))

    def unpack(self, layout, address):
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def text(self, address):
        """None for NULL. Reads one character more than a name may have."""
        if not address:
            return None
        data = self._get(self._ask(self.READ_TEXT, address, 2 * 1025))
        return data.decode("utf-16le", "surrogatepass").removesuffix("\0")

    def write(self, address, data):
        self._ask(self.WRITE, address, len(data), data)

    def pack(self, layout, address, *values):
        self.write(address, struct.pack(layout, *values))

    def deliver(self, data):
        return self._ask(self.DELIVER, 0, len(data), data)

    def repeat(self, data, rounds, per_second):
        return self._ask(self.REPEAT, per_second << 32 | rounds, len(data), data)

    def check_alive(self):
        """A caller that waits sends nothing, so all that can arrive is the connection's end."""
        if select.select([self._link], [], [], 0)[0]:
            raise ConnectionResetError

    def finish(self, result):
        self._link.sendall(struct.pack("<3Q", self.RETURN, result, self.last_error))


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, serve, violations):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        self._serve = serve
        self._violations = violations
        self._links = set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request, client_address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._links.add(request)
        try:
            while True:
                caller = Caller(request)
                caller.finish(self._serve(caller))
        except OSError:
            return  # The program has ended.
        finally:
            self._links.discard(request)

    def hang_up(self):
        for link in list(self._links):
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request, client_address):
        self._violations.append(f"the simulator failed: {traceback.format_exc()}")

    def close(self):
        self.shutdown()
        self.server_close()
