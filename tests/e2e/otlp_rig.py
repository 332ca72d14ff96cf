"""Replays to a loopback receiver, and checks the exporter's books after each."""

import contextlib
import json

from exposition import Page
from otlp_receiver import LOGS, METRICS, TRACES, Receiver

DEMO_REQUESTS = 3000
SPAN_PER_REQUEST = ("--pack", "httpsys", "--set", "httpsys.slow=0s",
                    "--set", "httpsys.trace_rate=100000")
SECRET = "hunter2-secret"


class Books:
    """What the final page says became of one signal's items."""

    def __init__(self, text, signal):
        self._page = Page(text)
        self._signal = signal
        self.queued = self.figure("queued")
        self.accepted, self.delivered, self.rejected = (
            self.figure(f"{name}_total") for name in ("accepted", "delivered", "rejected"))

    def figure(self, name, **labels):
        return self._page.sum(f"etwmeter_otlp_{name}", signal=self._signal, **labels)

    def dropped(self, **labels):
        return self.figure("dropped_total", **labels)

    def assert_balanced(self):
        assert self.accepted == self.delivered + self.rejected + self.dropped() + self.queued


def assert_all_taken_once(receiver):
    ids = receiver.taken_span_ids()
    assert len(ids) == len(set(ids)) == DEMO_REQUESTS
    assert receiver.taken(METRICS)


class Rig:
    def __init__(self, program, trace, folder):
        self.program = program
        self.trace = trace
        self.folder = folder
        self.receiver = Receiver()

    def close(self):
        self.receiver.close()

    def config(self, name="etwmeter.yaml", resource=None, **settings):
        """A file with those `exporters.otlp` keys. None leaves a key out."""
        otlp = {"endpoint": self.receiver.endpoint, "timeout": "30s", "retry_for": "60s",
                **settings}
        otlp = {key: value for key, value in otlp.items() if value is not None}
        path = self.folder / name
        path.write_text(
            json.dumps({"resource": resource or {}, "exporters": {"otlp": otlp}}, default=str))
        return path

    def args(self, **settings):
        return "replay", self.trace, "--config", self.config(**settings), *SPAN_PER_REQUEST

    def replay(self, expect=0, env=None, **settings):
        return self.audit(self.program(*self.args(**settings), expect=expect, env=env))

    def audit(self, done):
        """Adds the Books of `spans` and `metrics` to a finished replay."""
        if done.returncode != 2:
            done.spans, done.metrics = Books(done.stdout, "spans"), Books(done.stdout, "metrics")
            for books in (done.spans, done.metrics, Books(done.stdout, "logs")):
                books.assert_balanced()
        return done

    def paths(self):
        return {request.path for request in self.receiver.requests} - {LOGS}

    def span_count(self):
        return sum(len(request.span_ids) for request in self.receiver.taken(TRACES))


def open_rig(program, trace, folder):
    return contextlib.closing(Rig(program, trace, folder))
