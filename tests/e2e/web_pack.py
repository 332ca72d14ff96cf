"""A pack that makes every signal, and every kind of metric, of httpsys-server-win7.etl."""

import json

TRACE = "httpsys-server-win7"
REQUESTS = 291
TOTAL_SECONDS = 0.0619784
PATHS = {"/helloworld.htm": 283, "/windir.txt": 8}

TIMED = {"unit": "s", "from": "span/request", "value": "$duration"}
BY_PATH = {"from": "span/request", "labels": {"path": "path"}}
PACK = {
    "pack": "web",
    "providers": {"http": "Microsoft-Windows-HttpService"},
    "spans": {
        "request": {
            "start": {"from": "http/1", "key": "$related"},
            "update": {"from": "http/2", "set": {"path": "url_path(Url)"}},
            "stop": {"from": "http/10-14", "set": {"status": "HttpStatus"}},
            "error": "status == 200 ? 'uncached' : null",
            "trace": {"kind": "server", "rate": 10000, "attributes": {"url.path": "path"}},
        },
    },
    "metrics": [
        {"histogram": "web.exponential", **TIMED},
        {"histogram": "web.explicit", "buckets": [0.0002, 0.0004], **TIMED},
        {"counter": "web.requests", **BY_PATH},
        {"counter": "web.top", "top": {"path": 1}, **BY_PATH},
        {"counter": "web.capped", "max": 1, **BY_PATH},
        {"counter": "web.busy", "unit": "s", "from": "span/request", "value": "$duration"},
        {"updown": "web.answered", "from": "span/request"},
        {"gauge": "web.status", "from": "span/request", "value": "status"},
    ],
    "logs": [
        {
            "log": "web.answer", "from": "span/request", "severity": "warn", "rate": 10000,
            "body": "path",
            "attributes": {"status": "status", "cached": "status == 304", "took": "$duration"},
        },
    ],
}


# The application's part of each request, as a child of it.
NESTED_PACK = {
    **PACK,
    "spans": {
        **PACK["spans"],
        "handler": {
            "start": {"from": "http/3"},
            "stop": {"from": "http/4|8"},
            "parent": {"span": "request", "key": "$activity"},
            "trace": {"rate": 10000},
        },
    },
}


def web_config(folder, pack=PACK, **config):
    """Writes the pack and a configuration, and returns the arguments that name them."""
    (folder / "web.yaml").write_text(json.dumps(pack))
    (folder / "c.yaml").write_text(json.dumps({"packs": [{"file": "web.yaml"}], **config}))
    return "--config", folder / "c.yaml"
