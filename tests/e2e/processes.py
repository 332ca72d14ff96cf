"""Running programs from tests: in the foreground, in the background, and waiting on them."""

import os
import random
import re
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The sanitizers' default exit code is 1, which a test of bad input would take for a clean refusal.
SANITIZER_EXIT = 99

# A shell's background job ignores Ctrl-C, and so would a program that has no handler for it yet.
signal.signal(signal.SIGINT, signal.default_int_handler)


def environment(extra=None):
    """Our environment plus `extra`, less whatever would steer an exporter off loopback."""
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("OTEL_") and not name.lower().endswith("_proxy")
    }
    env["ASAN_OPTIONS"] = f"exitcode={SANITIZER_EXIT}"
    env["UBSAN_OPTIONS"] = f"exitcode={SANITIZER_EXIT}:print_stacktrace=1"
    env.update({name: str(value) for name, value in (extra or {}).items()})
    return env


def run(*command, expect=0, cwd=None, env=None, timeout=120, stdin=""):
    """Runs a command to its end and asserts its exit code: `expect` is one, or a tuple."""
    command = [str(word) for word in command]
    done = subprocess.run(
        command, cwd=cwd, env=environment(env), timeout=timeout, input=stdin,
        capture_output=True, encoding="utf-8",
    )
    assert done.returncode in (expect if isinstance(expect, tuple) else (expect,)), (
        f"{shlex.join(command)} exited with {done.returncode}, not {expect}\n"
        f"--- stdout\n{done.stdout[-4000:]}\n--- stderr\n{done.stderr[-8000:]}"
    )
    return done


def wait_until(probe, what, timeout=60):
    """Returns the first true result of `probe()`. The time limit only ends a hung test."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def free_port():
    """A port that stays this process's: it is below those that the system hands out, and other
    tests know it by the name of a socket that is kept open."""
    while True:
        port = random.SystemRandom().randrange(20000, 32768)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0etwmeter-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
        else:
            claim.detach()
            return port


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Background:
    """A running program. Its output goes to files, so it never blocks on a full pipe."""

    def __init__(self, *command, cwd=None, env=None):
        self._command = [str(word) for word in command]
        self._folder = tempfile.TemporaryDirectory(prefix="etwmeter-output-")
        self._stdout = Path(self._folder.name, "stdout")
        self._stderr = Path(self._folder.name, "stderr")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                self._command, cwd=cwd, env=environment(env),
                stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr,
            )

    @property
    def stdout(self):
        """All that it has printed so far; likewise stderr."""
        return self._stdout.read_text(encoding="utf-8", errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(encoding="utf-8", errors="replace")

    def wait_until(self, probe, what, timeout=60):
        """Like the function, but fails at once if the program ends first."""
        def checked():
            ended = self.process.poll() is not None
            result = probe()
            assert result or not ended, f"while waiting for {what}, {self._describe_exit()}"
            return result

        return wait_until(checked, what, timeout)

    def wait_for_port(self, port):
        self.wait_until(lambda: accepts_connections(port), f"port {port}")

    def wait_for_stderr(self, pattern):
        """Returns the match of a regular expression."""
        return self.wait_until(lambda: re.search(pattern, self.stderr), f"{pattern!r} on stderr")

    def wait(self, expect=0, timeout=120):
        assert self.process.wait(timeout) == expect, self._describe_exit()

    def stop(self, expect=0):
        """Presses Ctrl-C and asserts the exit code."""
        self.process.send_signal(signal.SIGINT)
        self.wait(expect)

    def close(self):
        """Ends the program if it still runs. Fails if it hangs, crashed or tripped a sanitizer."""
        try:
            self.process.send_signal(signal.SIGINT)
            code = self.process.wait(60)
            crashed = -code in (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE,
                                signal.SIGILL, signal.SIGPIPE)
            assert not crashed and code != SANITIZER_EXIT, self._describe_exit()
        finally:
            self.process.kill()
            self.process.wait()
            self._folder.cleanup()

    def _describe_exit(self):
        return (f"{shlex.join(self._command)} exited with {self.process.returncode}\n"
                f"--- stderr\n{self.stderr[-8000:]}")


class Program:
    """An executable under test. Calling it takes the arguments and options of `run`."""

    def __init__(self, path, started):
        self.path = Path(path)
        self._started = started
        launcher = [ROOT / "scripts/wine.sh"] if self.path.suffix == ".exe" else []
        self._command = [*launcher, self.path]

    def __call__(self, *args, **options):
        return run(*self._command, *args, **options)

    def start(self, *args, **options):
        """Returns a Background, which is closed when the test ends."""
        self._started.append(Background(*self._command, *args, **options))
        return self._started[-1]
