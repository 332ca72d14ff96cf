"""The simulated host's boot: it starts the sessions that Wine's registry lists."""

import re
import tempfile
from pathlib import Path

from etwsim_arguments import Refusal, require
from etwsim_events import guid_bytes
from etwsim_files import LogFile
from etwsim_kernel import KERNEL_LOGGER_GUID, REAL_TIME, Enable, Session
from processes import ROOT, run

WMI = r"HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Control\WMI"


def reg(*args, **options):
    return run(ROOT / "scripts/wine.sh", "reg", *args, **options)


def parse_value(text):
    if text.startswith('"'):
        return "SZ", re.sub(r"\\(.)", r"\1", text[1:-1])
    kind, _, digits = text.partition(":")
    if kind == "dword":
        return "DWORD", int(digits, 16)
    data = bytes.fromhex(digits.replace(",", ""))
    return ("QWORD", int.from_bytes(data, "little")) if kind == "hex(b)" else ("BINARY", data)


def read_registry():
    """{key below WMI: {name: (type, value)}}, for the keys that have values."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wmi.reg")
        if reg("export", WMI, path, expect=(0, 1)).returncode:
            return {}
        lines = re.sub(r"\\\n *", "", path.read_text(encoding="utf-16")).splitlines()
    keys = {}
    for line in lines:
        if line.startswith("["):
            key = line[len(WMI) + 2:-1]
        elif match := re.fullmatch(r'"(\w+)"=(.*)', line):
            keys.setdefault(key, {})[match[1]] = parse_value(match[2])
    return keys


def get(values, name, kind="DWORD", default=0):
    found, value = values.get(name, (kind, default))
    assert found == kind, f"{name} is a {found}, not a {kind}"
    return value


def start(kernel, name, guid, values):
    session = Session(kernel, name, guid, get(values, "LogFileMode", default=0x1))
    require(not kernel.refusal(session), kernel.refusal(session))
    require(not session.mode & 0x8, 87)
    require(session.size_buffers(*(get(values, each) for each in (
        "BufferSize", "MinimumBuffers", "MaximumBuffers"))), 8)
    session.foreign = True
    session.clock = get(values, "ClockType", default=1)
    session.flush_timer = get(values, "FlushTimer") or int(bool(session.mode & REAL_TIME))
    if session.mode & 0x3:
        session.file = LogFile(session, get(values, "FileName", "SZ", ""),
                               get(values, "MaxFileSize", default=100))
    kernel.sessions[session.handle] = session
    return session


def start_autologger(kernel, key, keys):
    require("Guid" in keys[key], 87)
    guid = guid_bytes(get(keys[key], "Guid", "SZ"))
    session = start(kernel, key.partition("\\")[2], guid, keys[key])
    for subkey, values in keys.items():
        if subkey.startswith(key + "\\{") and get(values, "Enabled"):
            session.providers[guid_bytes(subkey[len(key) + 1:])] = Enable(
                get(values, "EnableLevel"), get(values, "MatchAnyKeyword", "QWORD"),
                get(values, "MatchAllKeyword", "QWORD"), get(values, "EnableProperty"))


def start_global_logger(kernel, key, keys):
    flags = int.from_bytes(get(keys[key], "EnableKernelFlags", "BINARY", b"")[:4], "little")
    name, guid = ("NT Kernel Logger", KERNEL_LOGGER_GUID) if flags else ("GlobalLogger", None)
    kernel.set_masks(start(kernel, name, guid, keys[key]), [flags] + [0] * 7, first=True)


def start_boot_sessions(kernel):
    keys = read_registry()
    for key, values in keys.items():
        is_global = key.lower() == "globallogger"
        if (is_global or re.fullmatch(r"(?i)autologger\\[^\\]+", key)) and get(values, "Start"):
            status = 0
            try:
                (start_global_logger if is_global else start_autologger)(kernel, key, keys)
            except Refusal as refusal:
                status = refusal.code
            reg("add", f"{WMI}\\{key}", "/v", "Status", "/t", "REG_DWORD", "/d", status, "/f")
