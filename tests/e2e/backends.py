"""A real Prometheus and a real OpenTelemetry Collector, on loopback, for the length of a `with`."""

import contextlib
import functools
import http.client
import http.server
import json
import tempfile
import threading
import urllib.parse
from pathlib import Path

from processes import ROOT, Background, free_port, run


@functools.cache
def find_backend(name):
    """The first call on a machine may download or build the program."""
    return run(ROOT / "scripts/backends.sh", name, timeout=1800).stdout.strip()


def http_get(port, target):
    """Returns the status and body of a GET on loopback."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        client.request("GET", target)
        response = client.getresponse()
        return response.status, response.read().decode()


def promtool_check_metrics(text):
    """Asserts that promtool has no complaint about an exposition."""
    assert text.strip(), "promtool would pass an empty exposition"
    done = run(find_backend("promtool"), "check", "metrics", stdin=text, timeout=600)
    assert done.stdout + done.stderr == ""


@contextlib.contextmanager
def running(name, config, port, *args):
    """Runs a backend in a temporary folder that has `config` as config.yml."""
    with tempfile.TemporaryDirectory(prefix=f"etwmeter-{name}-") as folder:
        Path(folder, "config.yml").write_text(json.dumps(config))
        with contextlib.closing(Background(find_backend(name), *args, cwd=folder)) as server:
            server.wait_for_port(port)
            yield server


class Prometheus:
    def __init__(self, server, port):
        self._server = server
        self._port = port

    def query(self, promql):
        """Returns an instant vector as a list of (labels, value)."""
        target = "/api/v1/query?" + urllib.parse.urlencode({"query": promql})
        status, body = http_get(self._port, target)
        assert status == 200, f"{promql}: {body}"
        rows = json.loads(body)["data"]["result"]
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
def prometheus(target_port):
    """Yields a Prometheus that scrapes 127.0.0.1:target_port each second as the job `etwmeter`."""
    port = free_port()
    config = {
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [
            {"job_name": "etwmeter", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}
        ],
    }
    with running(
        "prometheus", config, port, "--config.file=config.yml", "--storage.tsdb.path=data",
        f"--web.listen-address=127.0.0.1:{port}", "--scrape.discovery-reload-interval=100ms",
    ) as server:
        server.wait_until(lambda: http_get(port, "/-/ready")[0] == 200, "Prometheus to be ready")
        yield Prometheus(server, port)


class ForwardedRequests(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def json_listener():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), ForwardedRequests) as listener:
        listener.requests = []
        thread = threading.Thread(target=listener.serve_forever, args=(0.05,))
        thread.start()
        try:
            yield listener
        finally:
            listener.shutdown()
            thread.join()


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

    def _items(self, kind):
        return [
            {**item, "resource": resource.get("resource", {}), "scope": scope.get("scope", {})}
            for request in list(self._requests)
            for resource in request.get(f"resource{kind}", [])
            for scope in resource.get(f"scope{kind}", [])
            for item in scope.get(kind.lower(), [])
        ]


@contextlib.contextmanager
def collector(tls=None):
    """Yields a Collector. `tls` is its receiver's section, as {"cert_file": , "key_file": }."""
    port = free_port()
    receiver = {"endpoint": f"127.0.0.1:{port}"}
    if tls:
        receiver["tls"] = {key: str(path) for key, path in tls.items()}
    pipeline = {"receivers": ["otlp"], "exporters": ["otlp_http"]}
    with json_listener() as listener:
        exporter = {
            "endpoint": f"http://127.0.0.1:{listener.server_port}",
            "encoding": "json",
            "compression": "none",
            "sending_queue": {"enabled": False},
        }
        config = {
            "receivers": {"otlp": {"protocols": {"http": receiver}}},
            "exporters": {"otlp_http": exporter},
            "service": {
                "telemetry": {"metrics": {"level": "none"}},
                "pipelines": {"metrics": pipeline, "traces": pipeline},
            },
        }
        with running("otelcol", config, port, "--config=file:config.yml"):
            yield Collector(f"{'https' if tls else 'http'}://127.0.0.1:{port}", listener.requests)
