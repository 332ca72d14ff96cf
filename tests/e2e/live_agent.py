"""`etwmeter run` on a simulated host, seen through its /metrics."""

import json
import struct
import uuid

from backends import http_get
from exposition import Page

APP = "11111111-2222-3333-4444-555555555555"
DNS = "1c95126e-7eea-49a9-a3fe-a378b03ddb4d"
HTTP = "dd5ef90a-6398-47a4-ad34-4dcecdef795f"
PROCESS = "22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716"
SCHANNEL = "1f678132-5938-4686-9fdc-c8ff68f15c85"
SERVICES = "0063715b-eeda-4007-9429-ad526f62696e"
SMB = "988c59c5-0a1c-45b6-a555-0c62276e327d"


def write_config(folder, *packs, **config):
    """Each of `packs` is an entry of the configuration, or with `providers` a whole pack."""
    entries = []
    for number, pack in enumerate(packs):
        if "providers" in pack:
            name = f"pack{number}"
            body = {key: value for key, value in pack.items() if key != "session"}
            (folder / f"{name}.yaml").write_text(json.dumps({"pack": name, **body}))
            pack = {"file": f"{name}.yaml", "session": pack.get("session", "etwmeter")}
        entries.append(pack)
    (folder / "c.yaml").write_text(json.dumps({"packs": entries, **config} if entries else config))
    return "--config", folder / "c.yaml"


def counting(provider, events="1", name="n", labels=None, **settings):
    """A pack that counts some events of one provider."""
    return {
        "providers": {"p": {"name": provider, **settings}},
        "metrics": [{"counter": name, "from": f"p/{events}", "labels": labels or {}}],
    }


def counting_app(events="1", **options):
    return counting(APP, events, **{"level": 4, "any": 1, **options})


def request(host, number):
    """Its first and last event. The first has a request id, a connection id and no address."""
    activity = str(uuid.UUID(int=number))
    receipt = struct.pack("<QQI", number, 1, 0)
    return (host.event(HTTP, 1, receipt, keywords=0x102, related=activity),
            host.event(HTTP, 12, struct.pack("<QH", number, 200), keywords=0x6, activity=activity))


def serve(host, numbers, seconds):
    events = [request(host, number) for number in numbers]
    for first, _ in events:
        host.emit(first)
    host.advance(seconds)
    for _, last in events:
        host.emit(last)
    host.advance(4)


class Agent:
    def __init__(self, host, *packs, args=(), consumers=1, **config):
        self.process = host.start(
            "run", *write_config(host.folder, *packs, **config), *args, "--listen", "127.0.0.1:0"
        )
        self.port = int(self.process.wait_for_stderr(r"serving http://127.0.0.1:(\d+)/")[1])
        host.wait_for_consumers(consumers)

    def page(self):
        return Page(http_get(self.port, "/metrics")[1])

    def is_ready(self):
        return http_get(self.port, "/-/ready")[0] == 200

    def wait_for(self, name, value, /, **labels):
        """Returns the first page on which the series exist and add up to `value`."""
        seen = []

        def probe():
            page = self.page()
            seen[:] = page.rows(name, **labels)
            return page if seen and page.sum(name, **labels) == value else None

        try:
            return self.process.wait_until(probe, f"{name} {labels} to be {value}")
        except AssertionError as error:
            raise AssertionError(f"{error}; it is {seen}\n{self.process.stderr}") from None

    def stop(self):
        self.process.stop()
        return self.process.stderr
