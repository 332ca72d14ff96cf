"""An OTLP/HTTP receiver on loopback that answers from a script."""

import contextlib
import dataclasses
import gzip
import http.server
import socket
import ssl
import struct
import threading
import time

TRACES = "/v1/traces"
METRICS = "/v1/metrics"
LOGS = "/v1/logs"


def read_varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
        if data[at - 1] < 0x80:
            return number, at


def fields(message, *path):
    """Yields each value at a path of protobuf field numbers: a varint's number, else the bytes."""
    at = 0
    while at < len(message):
        tag, at = read_varint(message, at)
        if tag & 7 == 0:
            value, at = read_varint(message, at)
        else:
            size, at = read_varint(message, at) if tag & 7 == 2 else ({1: 8, 5: 4}[tag & 7], at)
            value, at = message[at:at + size], at + size
        if tag >> 3 == path[0]:
            yield from fields(value, *path[1:]) if path[1:] else [value]


def short_field(number, value):
    """Encodes a number, or bytes of a length, below 128."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + value


def status_body(message):
    return short_field(1, 3) + short_field(2, message.encode())


def partial_success(rejected, message):
    return short_field(1, short_field(1, rejected) + short_field(2, message.encode()))


@dataclasses.dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = dataclasses.field(default_factory=dict)


# In place of a Reply. Bytes in its place are sent as they are, and the connection then closes.
STALL = "stall"
RESET = "reset"


@dataclasses.dataclass
class Request:
    target: str
    headers: object
    body: bytes  # Decompressed.
    client: tuple
    time: float
    reply: object = None
    peer: str = None  # The common name in the client's certificate.

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def span_ids(self):
        return list(fields(self.body, 1, 2, 2, 2))

    @property
    def point_count(self):
        return sum(1 for kind in (5, 7, 9, 10) for _ in fields(self.body, 1, 2, 2, kind, 1))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        request = Request(self.path, self.headers, body, self.client_address, time.time())
        if isinstance(self.connection, ssl.SSLSocket) and self.connection.getpeercert():
            request.peer = self.connection.getpeercert()["subject"][0][0][1]
        reply = request.reply = self.server.script(request)
        self.server.requests.append(request)
        if isinstance(reply, Reply):
            self.send(reply)
            return
        self.close_connection = True
        if reply == STALL:
            self.rfile.read(1)
        elif reply == RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        else:
            self.wfile.write(reply)

    def send(self, reply):
        self.send_response(reply.status)
        headers = {"Content-Type": "application/x-protobuf", "Content-Length": len(reply.body)}
        for name, value in {**headers, **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body)

    def handle(self):
        # An exporter hangs up on a certificate or a reply that it does not take.
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *args):
        pass


class Receiver(http.server.ThreadingHTTPServer):
    """Holds its port from the start, and refuses connections until `listen` is called."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.requests = []
        self.script = lambda request: Reply()
        self._tls = None
        self._thread = None

    def server_bind(self):
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    @property
    def endpoint(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.server_port}"

    def listen(self, identity=None, client_ca=None):
        if identity:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(identity.cert, identity.key)
        if client_ca:
            self._tls.verify_mode = ssl.CERT_REQUIRED
            self._tls.load_verify_locations(client_ca.cert)
        self.server_activate()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,))
        self._thread.start()
        return self

    def get_request(self):
        connection, address = super().get_request()
        if self._tls:
            connection = self._tls.wrap_socket(
                connection, server_side=True, do_handshake_on_connect=False)
        return connection, address

    def close(self):
        if self._thread:
            self.shutdown()
            self._thread.join()
        self.server_close()

    def answer_first(self, path, *replies):
        """The first requests to `path` get these replies, and all others 200."""
        left = list(replies)
        self.script = lambda request: left.pop(0) if left and request.path == path else Reply()

    def to(self, path):
        return [request for request in self.requests if request.path == path]

    def taken(self, path):
        """The requests to `path` that were answered with 2xx."""
        return [request for request in self.to(path)
                if isinstance(request.reply, Reply) and request.reply.status < 300]

    def taken_span_ids(self):
        return [span_id for request in self.taken(TRACES) for span_id in request.span_ids]
