"""Writes build/dist/ from the linux and windows builds. The same commit gives the same bytes.

With ETWMETER_SIGN_PKCS12 set, it signs etwmeter.exe and the MSI: see docs/building.md.
"""

import gzip
import hashlib
import json
import os
import platform
import shutil
import subprocess
import tarfile
import tempfile
import time
import uuid
import zipfile
from pathlib import Path

import msi

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "build/dist"
EARLIEST_ZIP_TIME = 315532800

# Each library's SPDX licence, and its vendor and product as vulnerability databases name them.
LIBRARIES = {
    "curl": ("curl", "haxx:libcurl"),
    "expat": ("MIT", "libexpat_project:libexpat"),
    "libuv": ("MIT", "libuv:libuv"),
    "libyaml": ("MIT", "pyyaml:libyaml"),
    "llhttp": ("MIT", "llhttp:llhttp"),
    "mbedtls": ("Apache-2.0", "arm:mbed_tls"),
    "protobuf-c": ("BSD-2-Clause", "protobuf-c_project:protobuf-c"),
    "zlib": ("Zlib", "zlib:zlib"),
}


def source_time():
    text = os.environ.get("SOURCE_DATE_EPOCH", "")
    if not text and (ROOT / ".git").exists():
        text = subprocess.check_output(["git", "-C", ROOT, "log", "-1", "--format=%ct"], text=True)
    return max(int(text or 0), EARLIEST_ZIP_TIME)


def sign(path):
    certificate = os.environ.get("ETWMETER_SIGN_PKCS12")
    if not certificate:
        return
    signed = path.with_suffix(".signed")
    command = ["osslsigncode", "sign", "-h", "sha256", "-n", "etwmeter", "-pkcs12", certificate]
    for name, flag in (("PASSWORD_FILE", "-readpass"), ("TIMESTAMP_URL", "-ts")):
        if value := os.environ.get(f"ETWMETER_SIGN_{name}"):
            command += [flag, value]
    subprocess.run([*command, "-in", path, "-out", signed], check=True, stdin=subprocess.DEVNULL)
    signed.replace(path)


def stage(preset, prefix, when):
    subprocess.run(["cmake", "--install", ROOT / "build" / preset, "--prefix", prefix, "--strip"],
                   check=True, stdout=subprocess.DEVNULL,
                   env={**os.environ, "SOURCE_DATE_EPOCH": str(when)})


def files_of(prefix):
    """Each file with its name in an archive, and its mode."""
    for path in sorted(filter(Path.is_file, prefix.rglob("*"))):
        mode = 0o755 if path.parent == prefix / "bin" else 0o644
        yield path, str(path.relative_to(prefix.parent)), mode


def write_tar(prefix, when):
    with gzip.GzipFile(DIST / f"{prefix.name}.tar.gz", "wb", mtime=when) as packed:
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for path, name, mode in files_of(prefix):
                entry = tarfile.TarInfo(name)
                entry.size, entry.mtime, entry.mode = path.stat().st_size, when, mode
                with path.open("rb") as content:
                    archive.addfile(entry, content)


def write_zip(prefix, when):
    with zipfile.ZipFile(DIST / f"{prefix.name}.zip", "w") as archive:
        for path, name, mode in files_of(prefix):
            entry = zipfile.ZipInfo(name, time.gmtime(when)[:6])
            entry.external_attr = (0o100000 | mode) << 16
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)


def describe(name, version, sha256):
    licence, product = LIBRARIES[name]
    return {
        "type": "library", "bom-ref": name, "name": name, "version": version,
        "cpe": f"cpe:2.3:a:{product}:{version}:*:*:*:*:*:*:*",
        "licenses": [{"license": {"id": licence}}],
        "hashes": [{"alg": "SHA-256", "content": sha256}],
    }


def write_bill_of_materials(version, libraries):
    bill = {
        "bomFormat": "CycloneDX", "specVersion": "1.5", "version": 1,
        "serialNumber": uuid.uuid5(msi.NAMESPACE, repr((version, libraries))).urn,
        "metadata": {"component": {
            "type": "application", "bom-ref": "etwmeter", "name": "etwmeter", "version": version,
            "licenses": [{"license": {"id": "MIT"}}],
        }},
        "components": [describe(*library) for library in libraries],
        "dependencies": [{"ref": "etwmeter", "dependsOn": [name for name, *_ in libraries]}],
    }
    (DIST / f"etwmeter-{version}.cdx.json").write_text(json.dumps(bill, indent=2) + "\n")


def write_checksums():
    lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n"
             for path in sorted(DIST.iterdir())]
    (DIST / "SHA256SUMS").write_text("".join(lines))


def main():
    inventory = (ROOT / "build/windows/inventory.txt").read_text().splitlines()
    (_, version), *libraries = map(str.split, inventory)
    when = source_time()
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        linux = Path(folder, f"etwmeter-{version}-linux-{platform.machine()}")
        windows = Path(folder, f"etwmeter-{version}-windows-x86_64")
        stage("linux", linux, when)
        stage("windows", windows, when)
        sign(windows / "bin/etwmeter.exe")
        write_tar(linux, when)
        write_zip(windows, when)
        installer = DIST / f"{windows.name}.msi"
        msi.build(installer, windows / "bin/etwmeter.exe", windows / "share/doc/etwmeter", version,
                  when)
        sign(installer)
    write_bill_of_materials(version, libraries)
    write_checksums()


if __name__ == "__main__":
    main()
