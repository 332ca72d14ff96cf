"""Writes the Grafana dashboards of deploy/grafana/. Usage: dashboards.py [FOLDER]

A view of the fleet reads recorded series, or a few for each host, and draws a bounded number of
lines. Only the view of one host reads that host's buckets.
"""

import json
import sys
from pathlib import Path

SOURCE = {"type": "prometheus", "uid": "${datasource}"}
JOB = 'job="etwmeter"'
HOST = f'{JOB}, instance="$instance"'
POOL = 'iis_app_pool=~"$pool"'
PROGRAM = 'process_executable_name=~"$program"'
EXE = "process_executable_name"
HOST_LINK = {"title": "This host", "url": "/d/etwmeter-host?${datasource:queryparam}"
             "&${__url_time_range}&var-instance=${__data.fields.instance:percentencode}"}


def panel(kind, title, unit, size, targets, **more):
    return {
        "type": kind, "title": title, "datasource": SOURCE, "gridPos": dict(zip("wh", size)),
        "fieldConfig": {"defaults": {"unit": unit}, "overrides": []},
        "targets": [{"refId": chr(ord("A") + number), "datasource": SOURCE, **target}
                    for number, target in enumerate(targets)],
        **more,
    }


def stat(title, unit, query, is_bad=False):
    made = panel("stat", title, unit, (4, 4), [{"expr": query, "instant": True, "range": False}],
                 options={"graphMode": "none", "reduceOptions": {"calcs": ["lastNotNull"]}})
    steps = [{"color": "green", "value": None}, {"color": "red", "value": 1}] if is_bad else [
        {"color": "text", "value": None}]
    made["fieldConfig"]["defaults"]["thresholds"] = {"mode": "absolute", "steps": steps}
    return made


def graph(title, unit, *lines):
    """Each line is a query and its legend."""
    made = panel("timeseries", title, unit, (8, 8),
                 [{"expr": query, "legendFormat": legend} for query, legend in lines],
                 interval="30s", maxDataPoints=400, options={"tooltip": {"mode": "multi"}})
    made["fieldConfig"]["defaults"]["min"] = 0
    return made


def table(title, unit, query, heading, width=8):
    """The present value of each series, largest first."""
    made = panel(
        "table", title, "none", (width, 8),
        [{"expr": query, "instant": True, "range": False, "format": "table"}],
        options={"sortBy": [{"displayName": heading, "desc": True}]},
        transformations=[{"id": "organize", "options": {
            "excludeByName": {"Time": True, "__name__": True, "job": True, "Value": not heading},
            "renameByName": {"Value": heading, EXE: "program", "iis_app_pool": "pool"}}}])
    made["fieldConfig"]["defaults"]["noValue"] = "None"
    made["fieldConfig"]["overrides"] = [
        {"matcher": {"id": "byName", "options": name}, "properties": [{"id": key, "value": value}]}
        for name, key, value in (("instance", "links", [HOST_LINK]), (heading, "unit", unit))
        if name]
    return made


def choice(name, label, query, many):
    made = {"type": "query", "name": name, "label": label, "datasource": SOURCE, "query": query,
            "refresh": 1, "sort": 1, "multi": many, "includeAll": many}
    if many:
        made.update(allValue=".*", current={"text": "All", "value": "$__all", "selected": True})
    return made


def dashboard(name, title, variables, panels):
    x = y = height = 0
    for number, each in enumerate(panels, 1):
        place = each["gridPos"]
        if x + place["w"] > 24 or place["h"] != height:
            x, y, height = 0, y + height, place["h"]
        place.update(x=x, y=y)
        each["id"] = number
        x += place["w"]
    return {
        "uid": f"etwmeter-{name}", "title": f"etwmeter: {title}", "tags": ["etwmeter"],
        "schemaVersion": 39, "graphTooltip": 1, "time": {"from": "now-3h", "to": "now"},
        "links": [{"type": "dashboards", "title": "etwmeter", "tags": ["etwmeter"], "icon": "",
                   "tooltip": "", "asDropdown": False, "targetBlank": False, "includeVars": True,
                   "keepTime": True}],
        "templating": {"list": [
            {"type": "datasource", "name": "datasource", "label": "Prometheus",
             "query": "prometheus"}, *variables]},
        "panels": panels,
    }


def fleet():
    def now(metric):
        return f"{metric}{{{JOB}}}"

    up = now("up")
    return dashboard("fleet", "fleet health", [], [
        stat("Agents up", "none", f"sum({up})"),
        stat("Agents down", "none", f"sum({up} == bool 0)", True),
        stat("Sessions down", "none", f"sum({now('etwmeter_session_up')} == bool 0)", True),
        stat("Packs down", "none", f"sum({now('etwmeter_pack_up')} == bool 0)", True),
        stat("Sessions losing events", "none",
             "sum(instance_session:etwmeter_events_lost:ratio_rate5m > bool 0.001)", True),
        stat("Series scraped", "short", f"sum({now('scrape_samples_scraped')})"),
        table("Alerts (first 200)", "none",
              f"topk(200, count by (alertname, alertstate, severity, instance) ({now('ALERTS')}))",
              "series", 16),
        table("Agents down (first 200)", "none", f"topk(200, {up} == 0)", ""),
        graph("Events", "ops", ("job:etwmeter_events:rate5m", "received")),
        graph("Events lost", "ops", ("job_cause:etwmeter_events_lost:rate5m", "{{cause}}")),
        graph("OTLP items", "ops",
              ("job_signal:etwmeter_otlp_delivered:rate5m", "{{signal}} delivered"),
              ("job_signal:etwmeter_otlp_lost:rate5m", "{{signal}} lost")),
        table("Most loss", "percentunit",
              "topk(10, instance_session:etwmeter_events_lost:ratio_rate5m)", "lost"),
        table("Most CPU in the agent", "percentunit",
              "topk(10, instance:etwmeter_cpu_seconds:rate5m)", "of a core"),
        table("Most memory in the agent", "bytes",
              f"topk(10, {now('etwmeter_memory_resident_bytes')})", "resident"),
        table("Most series", "short", f"topk(10, {now('scrape_samples_scraped')})", "series"),
        graph("Agents by version", "none",
              ("job_version:etwmeter_build_info:count", "{{version}}")),
        graph("Agents by pack", "none", ("job_pack:etwmeter_pack_up:sum", "{{pack}}")),
    ])


def rate(metric, *labels, only=""):
    """Of one host, with a line for each value of the labels."""
    by = f" by ({', '.join(labels)}) " if labels else ""
    return (f"sum{by}(rate({metric}{{{HOST}{only and ', ' + only}}}[$__rate_interval]))",
            " ".join(f"{{{{{label}}}}}" for label in labels if label != "le") or "all")


def p99(metric, *labels):
    query, legend = rate(f"{metric}_bucket", *labels, "le")
    return f"histogram_quantile(0.99, {query})", legend


def host():
    def now(metric):
        return f"{metric}{{{HOST}}}"

    failed = 'error_type!=""'
    hosts = choice("instance", "Host", f"label_values(up{{{JOB}}}, instance)", False)
    return dashboard("host", "host", [hosts], [
        stat("Processors", "none", now("system_cpu_logical_count")),
        stat("Memory", "bytes", now("system_memory_limit_bytes")),
        stat("Packs down", "none", f"sum({now('etwmeter_pack_up')} == bool 0)", True),
        stat("Agent's lag", "s", f"max({now('etwmeter_session_lag_seconds')})"),
        stat("Agent's CPU", "percentunit", now("instance:etwmeter_cpu_seconds:rate5m")),
        stat("Agent's memory", "bytes", now("etwmeter_memory_resident_bytes")),
        graph("Disk latency, p99", "s", p99("windows_disk_operation_duration_seconds",
                                            "system_device", "windows_disk_operation")),
        graph("Disk operations", "iops", rate("windows_disk_operation_duration_seconds_count",
                                              "system_device", "windows_disk_operation")),
        graph("Disk bytes by program", "Bps", rate("process_disk_io_bytes_total", EXE)),
        graph("Process starts", "ops", rate("windows_process_starts_total", EXE)),
        table("Crashes since counting began", "short", now("windows_process_crashes_total"),
              "crashes"),
        graph("Service state changes", "ops",
              rate("windows_service_transitions_total", "windows_service_state")),
        graph("Hard page faults", "ops", rate("process_paging_faults_total", EXE)),
        graph("Time waiting for page faults", "percentunit",
              rate("windows_paging_fault_duration_seconds_sum")),
        graph("DNS latency by server, p99", "s",
              p99("windows_dns_server_duration_seconds", "server_address")),
        graph("DNS failures", "ops",
              rate("dns_lookup_duration_seconds_count", "error_type", only=failed)),
        table("SMB failures since counting began", "short",
              f"sum by (server_address, windows_smb_failure) "
              f"({now('windows_smb_client_failures_total')})", "failures"),
        table("TLS alerts since counting began", "short", now("windows_tls_alerts_total"),
              "alerts"),
        graph("HTTP requests (pack httpsys)", "reqps",
              rate("http_server_request_duration_seconds_count", "http_response_status_code",
                   "error_type")),
        graph("HTTP latency, p99 (pack httpsys)", "s",
              p99("http_server_request_duration_seconds", "iis_app_pool")),
        graph("Time paused for GC (pack dotnet)", "percentunit",
              rate("dotnet_gc_pause_time_seconds_total", EXE)),
        graph("TCP connections (pack net)", "ops",
              rate("windows_tcp_connections_total", "windows_tcp_direction")),
        graph("TCP retransmits (pack net)", "ops",
              rate("windows_tcp_retransmits_total", "network_peer_address")),
        graph("Outgoing HTTP, p99 (pack httpclient)", "s",
              p99("http_client_request_duration_seconds", "server_address")),
        graph("Events", "ops", rate("etwmeter_events_total", "session")),
        graph("Events lost", "ops",
              (now("instance_session_cause:etwmeter_events_lost:rate5m"), "{{session}} {{cause}}")),
        graph("Series", "short", (now("etwmeter_series"), "of the packs")),
    ])


def quantiles(buckets):
    return [(f"histogram_quantile({share}, sum by (le) ({buckets}))", f"p{share * 100:g}")
            for share in (0.5, 0.9, 0.99)]


def http():
    metric = "job_pool_status:http_server_requests:rate5m"
    requests = f"{metric}{{{POOL}}}"
    buckets = f"job_pool:http_server_request_duration_seconds_bucket:rate5m{{{POOL}}}"
    active = f"job_pool:http_server_active_requests:sum{{{POOL}}}"
    of_hosts = f"instance_pool:http_server_requests:rate5m{{{POOL}}}"
    pools = choice("pool", "Pool", f"label_values({metric}, iis_app_pool)", True)
    return dashboard("http", "HTTP", [pools], [
        graph("Requests by status", "reqps",
              (f"sum by (http_response_status_code) ({requests})",
               "{{http_response_status_code}}")),
        graph("Latency", "s", *quantiles(buckets)),
        graph("Failures and rejections", "reqps",
              (f'sum by (error_type) ({metric}{{{POOL}, error_type!=""}})', "{{error_type}}")),
        graph("Busiest pools", "reqps",
              (f"topk(10, sum by (iis_app_pool) ({requests}))", "{{iis_app_pool}}")),
        graph("Slowest pools, p99", "s",
              (f"topk(10, histogram_quantile(0.99, {buckets}) >= 0)", "{{iis_app_pool}}")),
        graph("Requests under way", "short", (f"sum({active})", "all")),
        table("Busiest hosts", "reqps", f"topk(20, {of_hosts})", "requests"),
        table("Slowest hosts", "s",
              f"topk(20, instance_pool:http_server_request_duration_seconds:mean5m{{{POOL}}})",
              "mean"),
        table("Hosts with most 5xx", "percentunit",
              f"topk(20, instance_pool:http_server_5xx:rate5m{{{POOL}}} / ({of_hosts} > 0))",
              "5xx"),
    ])


def dotnet():
    def of(metric):
        return f"{metric}{{{PROGRAM}}}"

    def by_generation(metric):
        return f"sum by (dotnet_gc_heap_generation) ({of(metric)})", "{{dotnet_gc_heap_generation}}"

    def top(metric, label=EXE):
        return f"topk(10, sum by ({label}) ({of(metric)}))", f"{{{{{label}}}}}"

    collections = "job_program_generation:dotnet_gc_collections:rate5m"
    heap = "job_program_generation:dotnet_gc_heap_size_bytes:sum"
    programs = choice("program", "Program", f"label_values({collections}, {EXE})", True)
    return dashboard("dotnet", ".NET", [programs], [
        graph("Time paused for GC, on each program's worst host", "percentunit",
              top("job_program:dotnet_gc_pause_time_seconds:max_rate5m")),
        graph("Length of a pause", "s",
              *quantiles(of("job_program:windows_dotnet_gc_pause_duration_seconds_bucket:rate5m"))),
        table("Hosts paused most", "percentunit",
              f"topk(20, {of('instance_program:dotnet_gc_pause_time_seconds:rate5m')})", "paused"),
        graph("Collections", "ops", by_generation(collections)),
        graph("Heap by generation", "bytes", by_generation(heap)),
        graph("Heap by program", "bytes", top(heap)),
        graph("Exceptions", "ops", top("job_program_type:dotnet_exceptions:rate5m", "error_type")),
        graph("Lock contention", "ops", top("job_program:dotnet_monitor_lock_contentions:rate5m")),
        graph("Thread pool starvation", "ops",
              top("job_program:windows_dotnet_thread_pool_starvations:rate5m")),
    ])


def main(folder=Path(__file__).resolve().parents[1] / "deploy/grafana"):
    for view in (fleet, host, http, dotnet):
        Path(folder, f"{view.__name__}.json").write_text(json.dumps(view(), indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
