"""A real Prometheus and a real OpenTelemetry Collector, on loopback, for the length of a `with`."""

import contextlib
import functools
import http.client
import json
import tempfile
import urllib.parse
from pathlib import Path

from otlp_receiver import Receiver, Reply
from processes import ROOT, Background, free_port, run


@functools.cache
def find_backend(name):
    """The first call on a machine may download or build the program."""
    return run(ROOT / "scripts/backends.sh", name, timeout=1800).stdout.strip()


def connect(port, tls=None):
    """An HTTP client on loopback, for a `with`. `tls` is an SSLContext."""
    if tls:
        client = http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=tls)
    else:
        client = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    return contextlib.closing(client)


def http_get(port, target, tls=None, headers=None):
    """Returns the status and body of a GET on loopback."""
    with connect(port, tls) as client:
        client.request("GET", target, headers=headers or {})
        response = client.getresponse()
        return response.status, response.read().decode()


def promtool_check_metrics(text):
    """Asserts that promtool has no complaint about an exposition."""
    assert text.strip(), "promtool would pass an empty exposition"
    done = run(find_backend("promtool"), "check", "metrics", stdin=text, timeout=600)
    assert done.stdout + done.stderr == ""


@contextlib.contextmanager
def running(name, config, port, *args, env=None):
    """Runs a backend in a temporary folder that has `config` as config.yml."""
    with tempfile.TemporaryDirectory(prefix=f"etwmeter-{name}-") as folder:
        Path(folder, "config.yml").write_text(json.dumps(config))
        server = Background(find_backend(name), *args, cwd=folder, env=env)
        with contextlib.closing(server):
            server.wait_for_port(port)
            yield server


class Prometheus:
    def __init__(self, server, port):
        self._server = server
        self._port = port

    def api(self, route, **parameters):
        """Returns the `data` of /api/v1/ROUTE."""
        status, body = http_get(self._port, f"/api/v1/{route}?{urllib.parse.urlencode(parameters)}")
        assert status == 200, f"{route} {parameters}: {body}"
        return json.loads(body)["data"]

    def query(self, promql):
        """Returns an instant vector as a list of (labels, value)."""
        rows = self.api("query", query=promql)["result"]
        return [(row["metric"], float(row["value"][1])) for row in rows]

    def value(self, promql):
        """Returns the value of a query that has exactly one result."""
        rows = self.query(promql)
        assert len(rows) == 1, f"{promql}: {rows}"
        return rows[0][1]

    def wait_until(self, promql):
        """Returns the first result that is not empty, as of `up == 1`."""
        return self._server.wait_until(lambda: self.query(promql), promql)


@contextlib.contextmanager
def prometheus(target_port, tls=None, jobs=None):
    """Yields a Prometheus that scrapes 127.0.0.1:target_port each second as the job `etwmeter`.

    `tls` is its `tls_config`, as Pki.client_files(). `jobs` names other jobs to run instead, each
    with further keys of its scrape configuration.
    """
    port = free_port()
    common = {"static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
    if tls:
        common.update(scheme="https", tls_config=tls)
    config = {
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [
            {"job_name": name, **common, **keys}
            for name, keys in (jobs or {"etwmeter": {}}).items()
        ],
    }
    with running(
        "prometheus", config, port, "--config.file=config.yml", "--storage.tsdb.path=data",
        f"--web.listen-address=127.0.0.1:{port}", "--scrape.discovery-reload-interval=100ms",
        "--enable-feature=native-histograms,exemplar-storage",
    ) as server:
        server.wait_until(lambda: http_get(port, "/-/ready")[0] == 200, "Prometheus to be ready")
        yield Prometheus(server, port)


@contextlib.contextmanager
def json_listener():
    """A Receiver that keeps what a Collector forwards as JSON in `forwarded`."""
    with contextlib.closing(Receiver()) as listener:
        listener.forwarded = []
        listener.script = lambda sent: listener.forwarded.append(json.loads(sent.body)) or Reply()
        yield listener.listen()


class Collector:
    """Has each request by the time that its sender has the answer, so there is no need to wait.

    Items are in OTLP's JSON form, oldest first, with their `resource` and `scope` added.
    """

    def __init__(self, endpoint, requests):
        self.endpoint = endpoint
        self._requests = requests

    def metrics(self):
        return self._items("Metrics")

    def spans(self):
        return self._items("Spans")

    def logs(self):
        return self._items("Logs", "logRecords")

    def _items(self, kind, key=None):
        return [
            {**item, "resource": resource.get("resource", {}), "scope": scope.get("scope", {})}
            for request in list(self._requests)
            for resource in request.get(f"resource{kind}", [])
            for scope in resource.get(f"scope{kind}", [])
            for item in scope.get(key or kind.lower(), [])
        ]


@contextlib.contextmanager
def collector(tls=None, port=None):
    """Yields a Collector. `tls` is its receiver's section: Identity.files(), or for mutual TLS
    Pki.server_files()."""
    port = port or free_port()
    receiver = {"endpoint": f"127.0.0.1:{port}"}
    if tls:
        receiver["tls"] = {key: str(path) for key, path in tls.items()}
    pipeline = {"receivers": ["otlp"], "exporters": ["otlp_http"]}
    with json_listener() as listener:
        exporter = {
            "endpoint": listener.endpoint,
            "encoding": "json",
            "compression": "none",
            "sending_queue": {"enabled": False},
        }
        config = {
            "receivers": {"otlp": {"protocols": {"http": receiver}}},
            "exporters": {"otlp_http": exporter},
            "service": {
                "telemetry": {"metrics": {"level": "none"}},
                "pipelines": {"metrics": pipeline, "traces": pipeline, "logs": pipeline},
            },
        }
        with running("otelcol", config, port, "--config=file:config.yml"):
            yield Collector(f"{'https' if tls else 'http'}://127.0.0.1:{port}", listener.forwarded)
