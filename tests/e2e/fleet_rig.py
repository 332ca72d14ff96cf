"""The files of deploy/ at work on loopback, and a made-up host that feeds every built-in pack."""

import contextlib
import json

import yaml

from backends import Prometheus, http_get, running
from processes import ROOT, free_port, run

DEPLOY = ROOT / "deploy"
SECONDS = 60
KERNEL = 0xFFFFF80000010000
PROGRAMS, NAMES, SERVICES = 30, 20, 15


def source(provider):
    return lambda number, **fields: {"from": f"{provider}/{number}", **{
        key.replace("_", "$", 1) if key[0] == "_" else key: value for key, value in fields.items()
    }}


process, thread, image, perf, config = (
    source(f"kernel/{name}") for name in ("Process", "Thread", "Image", "PerfInfo", "SystemConfig"))
dns, scm, smb, http, clr, net, tcpip, webio, fs, registry = (
    source(f"Microsoft-Windows-{name}") for name in (
        "DNS-Client", "Services", "SMBClient", "HttpService", "DotNETRuntime", "Kernel-Network",
        "TCPIP", "WebIO", "Kernel-File", "Kernel-Registry"))
schannel = source("Schannel")


def inventory():
    yield process(3, ProcessId=8, ImageFileName="app.exe")
    yield thread(3, ProcessId=8, TThreadId=80)
    yield image(3, ImageBase=KERNEL, ImageSize=0x1000, FileName="filter.sys")
    yield config(10, NumberOfProcessors=4, MemSize=16384)
    yield config(11, DiskNumber=0, Manufacturer="Virtual HD")
    yield config(12, DiskNumber=0, DriveLetterString="C:", FileSystem="NTFS")


def always_on(second):
    pid, name = 10000 + 4 * second, f"host{second % NAMES}.test"
    yield process(1, ProcessId=pid, ImageFileName=f"job{second % PROGRAMS}.exe")
    yield process(2, ProcessId=pid)
    yield process(1, ProcessId=pid + 1000, ImageFileName="flaky.exe")
    yield process(2, ProcessId=pid + 1000, ExitStatus=0xC0000005)
    for query, status in ((name, 0), ("slow.test", 1460)):
        yield dns(3006, QueryName=query)
        yield dns(3010, QueryName=query, DnsServerIpAddress="192.0.2.53")
        yield dns(3011, QueryName=query, DnsServerIpAddress="192.0.2.53")
        yield dns(3008, QueryName=query, QueryStatus=status)
    yield dns(1015, QueryName="slow.test", Address="192.0.2.53:53")
    for state in (2, 4, 1):
        yield scm(105, ServiceName=f"service{second % SERVICES}", CurrentState=state)
    yield smb(30809, ServerName="files", Status=0xC00000B5)
    yield schannel(36887, AlertDesc=45)


def by_role(second):
    request = second + 1
    yield http(1, _related=request, RequestId=request)
    yield http(64, _activity=request, RequestId=request, Reason="QueueFull")
    yield clr(81, _pid=8)
    yield clr(55, _pid=8, Reason=6)
    yield net(12, PID=8)
    yield net(14, PID=8, daddr="192.0.2.1")
    yield tcpip(1002, Tcb=1, RemoteAddress="192.0.2.1:1433")
    yield tcpip(1034, Tcb=1, Status=0xC0000236)
    yield webio(17, Request=1, Method="GET", URI="https://api.test/")
    yield webio(133, Request=1, Error=12002)
    yield image(10, ProcessId=4, ImageBase=KERNEL + 0x10000, ImageSize=0x1000, FileName="new.sys")


def diagnostic(second):
    for status in (0xC000007F, 0xC0000043):
        yield fs(16, Irp=1)
        yield fs(24, Irp=1, Status=status)
    yield registry(5, _pid=8)
    yield thread(50, TThreadId=80)
    yield thread(36, NewThreadId=80)
    yield perf(68, InitialTime=f"{second}s", Routine=KERNEL)
    yield perf(46, ThreadId=80, InstructionPointer=KERNEL, Count=1)


def write_host_traces(build, folder, requests):
    """A minute of a web server, and of all that it lacks. Each second, one more request is
    rejected. Returns the two paths, and the totals that demo_trace printed."""
    events = [
        {**event, "$time": f"{1000 * second + step}ms"}
        for second in range(SECONDS)
        for step, event in enumerate([*(() if second else inventory()), *always_on(second),
                                      *by_role(second), *diagnostic(second)], 1)
    ]
    (folder / "events.yaml").write_text(json.dumps(events))
    run(build / "made_trace", folder / "events.yaml", folder / "made.etl")
    words = run(build / "demo_trace", folder / "demo.etl", requests).stdout.split()
    return [folder / "demo.etl", folder / "made.etl"], dict(zip(words[::2], map(int, words[1::2])))


def load(name):
    return yaml.safe_load((DEPLOY / name).read_text(encoding="utf-8"))


def serving_port(agent):
    return int(agent.wait_for_stderr(r"serving http://127\.0\.0\.1:(\d+)/metrics")[1])


def list_hosts(path, ports):
    path.with_suffix(".new").write_text(
        json.dumps([{"targets": [f"127.0.0.1:{port}" for port in ports]}]))
    path.with_suffix(".new").replace(path)


@contextlib.contextmanager
def shipped_prometheus(hosts, interval):
    """Differs from deploy/ in its list of hosts, which is that file, and in its pace. Native
    histograms are on, which must not change the format that the job gets."""
    settings, port = load("prometheus/prometheus.yml"), free_port()
    settings["global"] = {"scrape_interval": interval, "evaluation_interval": interval}
    settings["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in settings["rule_files"]]
    settings["scrape_configs"][0]["file_sd_configs"] = [{"files": [str(hosts)]}]
    list_hosts(hosts, [])
    with running(
        "prometheus", settings, port, "--config.file=config.yml", "--storage.tsdb.path=data",
        f"--web.listen-address=127.0.0.1:{port}", "--scrape.discovery-reload-interval=100ms",
        "--enable-feature=native-histograms",
    ) as server:
        server.wait_until(lambda: http_get(port, "/-/ready")[0] == 200, "Prometheus to be ready")
        yield Prometheus(server, port)


@contextlib.contextmanager
def shipped_collector(backend_port):
    """Yields its URL. It forwards as JSON, which json_listener reads, and opens no other port."""
    port = free_port()
    overrides = {
        "exporters": {"otlp_http": {"encoding": "json", "compression": "none"}},
        "service": {"telemetry": {"metrics": {"level": "none"}}},
    }
    with running("otelcol", overrides, port, f"--config=file:{DEPLOY}/collector/config.yaml",
                 "--config=file:config.yml",
                 env={"LISTEN": f"127.0.0.1:{port}",
                      "BACKEND_URL": f"http://127.0.0.1:{backend_port}"}):
        yield f"http://127.0.0.1:{port}"
