"""The simulator takes written events as Windows documents it, and refuses what it claims to."""

import struct

import pytest

from etwsim_probe import FLUSH, Probe, guid
from processes import wait_until

APP = "11111111-2222-3333-4444-555555555555"
TRAITS = b"\x06\0App\0"
METADATA = b"\x08\0\0E\0a\0\x04"


@pytest.fixture
def probe(host, tmp_path):
    host.configure(header_events=False)
    started = Probe(host, tmp_path / "probe")
    yield started
    started.kill()


def register(probe):
    out = probe.put(bytes(8))
    assert probe.call("EventRegister", guid(APP), 0, 0, out) == 0
    return probe.number(out, 8)


def write(probe, handle, *parts, channel=0, level=4):
    """Each part is a type and bytes, or a type and a size."""
    array = b"".join(struct.pack("<QII", probe.put(b"", data), data, kind)
                     if isinstance(data, int) else
                     struct.pack("<QII", probe.put(data), len(data), kind) for kind, data in parts)
    descriptor = struct.pack("<HBBBBHQ", 7, 0, channel, level, 0, 0, 1)
    return probe.call("EventWrite", handle, descriptor, len(parts), array if parts else 0)


def test_delivers_what_is_enabled(probe):
    handle = register(probe)
    assert write(probe, handle, (0, b"unheard")) == 0
    session = probe.start(buffer_kb=4)
    assert probe.enable(session, APP, level=4) == 0
    probe.consume(probe.open())
    assert write(probe, handle, (0, b"verbose"), level=5) == 0
    assert probe.call("EventSetInformation", handle, 2, TRAITS, len(TRAITS)) == 0
    assert write(probe, handle, (2, TRAITS), (1, METADATA), (0, b"a"), (0, b"b"), channel=11) == 0
    probe.control(session, FLUSH)
    [record] = wait_until(probe.records, "the event")
    assert (record.provider, record.id, record.payload) == (APP, 7, b"ab")
    assert record.items == {11: METADATA, 12: TRAITS}
    assert write(probe, handle, (0, 5000)) == 234
    assert write(probe, handle, (0, 40000), (0, 40000)) == 534


def test_misuse_is_a_violation(host, probe):
    def violation():
        [text] = host.violations(clear=True)
        return text

    handle = register(probe)
    assert write(probe, handle, (1, METADATA)) == 0 and "only after" in violation()
    assert write(probe, handle, level=0) == 0 and "no level" in violation()
    assert write(probe, handle, *[(0, b"x")] * 129) == 87 and "129" in violation()
    assert probe.call("EventSetInformation", handle, 2, TRAITS, 5) == 87
    assert "malformed" in violation()
    assert probe.call("EventSetInformation", handle, 2, TRAITS, 6) == 0
    assert probe.call("EventSetInformation", handle, 2, TRAITS, 6) == 87
    assert "already" in violation()
    assert write(probe, handle, (1, METADATA)) == 0 and "channel 11" in violation()
    assert write(probe, handle, (1, METADATA[:-1]), channel=11) == 0 and "malformed" in violation()
    assert probe.call("EventUnregister", handle) == 0
    assert write(probe, handle) == 6 and "not registered" in violation()
