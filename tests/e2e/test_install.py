"""An installed etwmeter works away from the checkout, with nothing but its built-in packs."""

import hashlib
import json
import re
import shutil

import pytest

from processes import ROOT, Program, run

pytestmark = pytest.mark.install

BUILD_TIMEOUT = 1800


def assert_replays(executable, demo_trace, folder):
    shutil.copy(demo_trace, folder / "demo.etl")
    output = Program(executable, [])("replay", "demo.etl", cwd=folder).stdout
    counts = re.findall(r"^http_server_request_duration_seconds_count\b.* (\d+)$", output, re.M)
    assert sum(map(int, counts)) > 0, output


def assert_documented(prefix):
    docs = prefix / "share/doc/etwmeter"
    for name in ("LICENSE", "README.md", "docs/building.md", "config/etwmeter.yaml",
                 "config/packs/httpsys.yaml", "config/editor/pack.schema.json",
                 "config/editor/config.schema.json"):
        assert (docs / name).stat().st_size > 0
    notices = (docs / "THIRD_PARTY_NOTICES.md").read_text(encoding="utf-8")
    for words in ("Daniel Stenberg", "Thai Open Source Software Center", "libuv project",
                  "Kirill Simonov", "Fedor Indutny", "Apache License", "Dave Benson",
                  "Jean-loup Gailly"):
        assert words in notices


def package(root, folder, **env):
    # A pin that has left Debian must stop a release, but not the tests.
    run(root / "dev", "package", env={"ETWMETER_RELEASE": "0", **env}, timeout=BUILD_TIMEOUT)
    return sorted(shutil.copytree(root / "build/dist", folder / "dist").iterdir())


def one(paths, pattern):
    [path] = [path for path in paths if path.match(pattern)]
    return path


def digests(paths):
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def unpack_exe(archives, folder):
    run("cmake", "-E", "tar", "xf", one(archives, "*.zip"), cwd=folder)
    return one(folder.rglob("*"), "bin/etwmeter.exe")


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    return package(ROOT, tmp_path_factory.mktemp("package"))


@pytest.mark.parametrize("ending, executable", [
    ("-linux-*.tar.gz", "etwmeter"),
    pytest.param("-windows-*.zip", "etwmeter.exe", marks=pytest.mark.wine),
])
def test_archive(archives, ending, executable, demo_trace, tmp_path):
    run("cmake", "-E", "tar", "xf", one(archives, f"etwmeter-*{ending}"), cwd=tmp_path)
    [prefix] = tmp_path.iterdir()

    assert_replays(prefix / "bin" / executable, demo_trace, tmp_path)
    assert_documented(prefix)


def test_checksums_and_bill_of_materials(archives):
    sums = one(archives, "SHA256SUMS")
    checked = run("sha256sum", "--check", sums.name, cwd=sums.parent).stdout
    assert checked.count(": OK") == len(archives) - 1 == 4

    bill = json.loads(one(archives, "*.cdx.json").read_bytes())
    pinned = set(re.findall(r"^pin\((\S+)", (ROOT / "cmake/Pins.cmake").read_text(), re.M))
    assert {component["name"] for component in bill["components"]} == pinned - {"cmocka"}


def test_executable_is_small_and_needs_only_windows(archives, tmp_path):
    exe = unpack_exe(archives, tmp_path)
    assert exe.stat().st_size < 5_000_000

    imports = re.findall(r"DLL Name: (\S+)", run("x86_64-w64-mingw32-objdump", "-p", exe).stdout)
    assert {"kernel32", "tdh"} <= {name.lower().removesuffix(".dll") for name in imports} <= {
        "advapi32", "bcrypt", "crypt32", "dbghelp", "iphlpapi", "kernel32", "msvcrt", "ole32",
        "psapi", "secur32", "shell32", "tdh", "user32", "userenv", "ws2_32"}

    resources = run("x86_64-w64-mingw32-windres", "-i", exe, "-J", "coff", "-O", "rc").stdout
    version = re.search(r"etwmeter-([\d.]+)-", str(exe))[1]
    assert f'"ProductVersion", "{version}"' in resources and "MESSAGETABLE" in resources


def test_signing(tmp_path):
    key, certificate, bundle = tmp_path / "key.pem", tmp_path / "cert.pem", tmp_path / "sign.p12"
    (tmp_path / "password").write_text("for the test\n")
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext",
        "extendedKeyUsage=codeSigning", "-keyout", key, "-out", certificate)
    run("openssl", "pkcs12", "-export", "-inkey", key, "-in", certificate, "-out", bundle,
        "-passout", f"file:{tmp_path}/password")
    signed = package(ROOT, tmp_path, ETWMETER_SIGN_PKCS12=bundle,
                     ETWMETER_SIGN_PASSWORD_FILE=tmp_path / "password")

    run("msiextract", one(signed, "*.msi"), cwd=tmp_path)
    installed = one(tmp_path.rglob("*"), "etwmeter/etwmeter.exe")
    for path in one(signed, "*.msi"), installed, unpack_exe(signed, tmp_path):
        run("osslsigncode", "verify", "-CAfile", certificate, "-in", path)


def test_fresh_clone_installs_and_gives_the_same_packages(archives, demo_trace, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("the sources are not a git repository")
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    run("git", "clone", ROOT, clone)
    again = package(clone, tmp_path)
    run("cmake", "--install", "build/linux", "--prefix", prefix, cwd=clone)
    shutil.rmtree(clone)

    assert_replays(prefix / "bin/etwmeter", demo_trace, tmp_path)
    assert_documented(prefix)

    if run("git", "status", "--porcelain", cwd=ROOT).stdout:
        pytest.skip("packages are compared only when every change is committed")
    assert digests(again) == digests(archives)
