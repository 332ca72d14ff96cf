"""A simulated Windows host with ETW, for programs that run under Wine. See docs/simulator.md.

A provider is a GUID as text, or the name of one that is installed or, failing that, a name to hash.
Results give GUIDs in lower case without braces.
"""

import collections
import copy
import dataclasses
import shutil
import threading
import time
from pathlib import Path

from etwsim_boot import start_boot_sessions
from etwsim_calls import Calls
from etwsim_events import (Event, guid_bytes, guid_text, kernel_event, load_trace, make_event,
                           tracelogging, wide)
from etwsim_kernel import COUNTERS, Enable, Flood, Kernel, Load, Registration, Settings
from etwsim_link import Clock, Server
from etwsim_player import Player
from processes import Program, wait_until

__all__ = ["Event", "Host", "Settings", "kernel_event", "make_event", "tracelogging", "wide"]


class Host:
    def __init__(self, folder, exe, tools, started):
        """`tools` is the folder of tdh.dll. Programs are added to the list `started`."""
        self.folder = Path(folder)
        self.tools = Path(tools)
        self._exe = exe
        self._started = started
        self._programs = {}
        shutil.copy(self.tools / "tdh.dll", self.folder)
        self._clock = Clock(self.folder / "etwsim.page")
        self._kernel = Kernel(self._clock)
        self._lock = self._kernel.lock
        self._calls = Calls(self._kernel)
        self._server = Server(self._calls.serve, self._kernel.violations)
        self._clock.publish_port(self._server.port)
        self._timer = threading.Thread(target=self._kernel.run_timers, daemon=True)
        self._timer.start()

    def close(self):
        with self._lock:
            self._kernel.closed = True
        self._timer.join()
        self._server.close()

    # The machine

    def configure(self, trace=None, frequency=None, **settings):
        """Changes fields of Settings, at any time. Before any program starts, `frequency` sets the
        performance counter's, and `trace` takes it from an .etl file that is to be fed, installs
        the file's schemas and registers its providers."""
        if trace is not None:
            recorded = load_trace(self.tools, trace)
            frequency = recorded.frequency
            self.install(trace=trace)
            for provider in recorded.providers:
                self.register(guid_text(provider))
        with self._lock:
            self._kernel.settings = dataclasses.replace(self._kernel.settings, **settings)
            if frequency is not None:
                assert not self._programs, "the frequency is fixed once a program has started"
                self._clock.set_frequency(frequency)

    def install(self, name=None, guid=None, *, mof=False, manifest=None, trace=None):
        """Makes TDH know a bare name and GUID, a manifest file, or the schemas in a trace."""
        schemas = self._kernel.schemas
        with self._lock:
            if name is not None:
                schemas.add_provider(guid_bytes(guid), name, mof)
            if manifest is not None:
                schemas.add_manifest(manifest)
            if trace is not None:
                schemas.add_trace(load_trace(self.tools, trace))

    def register(self, provider, pid=1000, *, kernel=False, legacy=False, exe="app.exe"):
        """A process, or a driver, registers a provider. A legacy one serves one session."""
        with self._lock:
            self._kernel.register(self._guid(provider), Registration(pid, kernel, legacy, exe))

    def unregister(self, provider):
        with self._lock:
            self._kernel.registrations.pop(self._guid(provider))

    def boot(self):
        """Ends every session, and starts those that Wine's registry lists for a boot."""
        with self._lock:
            for session in list(self._kernel.sessions.values()):
                self._kernel.stop(session)
            start_boot_sessions(self._kernel)

    def now(self):
        """The performance counter, which counts `frequency` a second."""
        with self._lock:
            return self._clock.now()

    @property
    def frequency(self):
        return self._clock.frequency

    def unix_time(self):
        with self._lock:
            return self._clock.filetime(self._clock.now()) / 1e7 - 11644473600

    # Programs

    def program(self, exe=None):
        """The Program for a copy of `exe`, or of etwmeter.exe, beside the simulator's DLL."""
        exe = Path(exe or self._exe)
        if exe not in self._programs:
            self._programs[exe] = Program(shutil.copy(exe, self.folder), self._started)
        return self._programs[exe]

    def start(self, *args, exe=None, **options):
        return self.program(exe).start(*args, **options)

    def run(self, *args, exe=None, **options):
        return self.program(exe)(*args, **options)

    def kill(self, program):
        """Kills the one program that runs. Wine can keep a killed program's socket open, which
        would hold up the host in the middle of a call."""
        program.process.kill()
        program.process.wait()
        self._server.hang_up()

    # Events

    def event(self, provider, id=0, payload=b"", **fields):
        """An Event. The fields are those of make_event."""
        return make_event(self._guid(provider), id, payload, **fields)

    def emit(self, event, *args, count=1, **fields):
        """Writes an Event, or the one that `event(...)` makes of the arguments. It waits in its
        CPU's buffer for the flush timer or `flush`. Returns its stamp."""
        if not isinstance(event, Event):
            event = self.event(event, *args, **fields)
        with self._lock:
            return [self._kernel.write_now(event) for _ in range(count)][-1]

    def on(self, trigger, *events):
        """Writes events to the session concerned at each "capture_state" of their provider, each
        "rundown" (their kernel flag goes on) or each "stop"."""
        with self._lock:
            self._kernel.scripts[trigger].extend(events)

    def flush(self):
        """Flushes every session, and waits until the callbacks have had it all."""
        with self._lock:
            for session in self._kernel.sessions.values():
                session.flush()
            self._kernel.wait_for_delivery()

    def feed(self, trace, speed=50, rate=100_000, settle=5):
        """Plays an .etl file that was given to `configure`, and returns when all is delivered and
        `settle` more simulated seconds have passed. The clock runs at most `speed` times as fast as
        real time and skips idle gaps; at most `rate` events are delivered in a real second.
        Returns what was added to the stamps."""
        recorded = load_trace(self.tools, trace)
        assert recorded.frequency == self.frequency, "call configure(trace=...) first"
        return Player(self._kernel, speed, rate).play(recorded.events, settle)

    def advance(self, seconds, speed=50):
        """Lets simulated time pass quickly, with flush timers running."""
        Player(self._kernel, speed).play([], seconds)

    def load(self, *events, rate=10_000):
        """Writes the events in turn and on each CPU in turn, `rate` a second, until the result's
        `stop()`. Its `written` counts them."""
        with self._lock:
            self._kernel.loads.append(Load(events, rate, time.monotonic()))
            return self._kernel.loads[-1]

    def flood(self, session, events, rounds, per_second):
        """Hands the events to the session's consumer `rounds` times, `per_second` times a second,
        and returns at once. The DLL repeats them, so it is far faster than `load`; but no filter
        applies, and a consumer that falls behind loses nothing. It needs the clock to run, so wait
        for its end with `flush` before `feed` or `advance`."""
        with self._lock:
            [consumer] = self._select(session)[0].consumers
            stamped = [event._replace(stamp=self._clock.now()) for event in events]
            consumer.queue.append(Flood(stamped, rounds, per_second))
            self._lock.notify_all()

    # Injections. `session` is a name; None means every running session.

    def lose(self, session=None, *, events=0, realtime_buffers=0, log_buffers=0, notice=True):
        with self._lock:
            for each in self._select(session):
                each.lose(events, realtime_buffers, log_buffers, notice)

    def set_counters(self, session=None, **values):
        """Sets events_lost, buffers_written, log_buffers_lost or realtime_buffers_lost."""
        assert set(values) <= set(COUNTERS)
        with self._lock:
            for each in self._select(session):
                each.counters.update(values)

    def stall(self, session=None, stalled=True):
        """No callbacks are made: buffers fill up, and then events are lost."""
        with self._lock:
            for each in self._select(session):
                each.stalled = stalled
            self._lock.notify_all()

    def resume(self, session=None):
        self.stall(session, stalled=False)

    def stop_session(self, session=None):
        with self._lock:
            for each in self._select(session):
                self._kernel.stop(each)

    def restart_session(self, session, same_guid=True):
        """Someone stops it and starts it again, with no providers. With another GUID it is a
        stranger's."""
        with self._lock:
            [old] = self._select(session)
            self._kernel.stop(old)
            new = self._kernel.start_outside(old.name, old.guid if same_guid else None, old.mode,
                                             old.flags)
            new.foreign = old.foreign or not same_guid

    def foreign_session(self, name, guid=None, *, providers=(), system=False, flags=0,
                        real_time=True, protected=False, clock=1):
        """A stranger's session: to stop or change it is a violation. A protected one refuses every
        call and is not listed. Returns its handle."""
        mode = (0x100 if real_time else 0x400) | (0x2000000 if system else 0)
        with self._lock:
            session = self._kernel.start_outside(name, guid and guid_bytes(guid), mode, flags)
            session.protected, session.clock = protected, clock
            for provider in providers:
                session.providers[self._guid(provider)] = Enable()
            return session.handle

    def fail(self, function, code, times=1, *, provider=None, **arguments):
        """The next calls of a function, such as "StartTraceW", return `code` and do nothing; but
        an enable stands after 1460, and a stop after 234. `times` None means until `heal`.
        `arguments` narrow it to calls whose log entry has them, as in control="stop"."""
        self._inject(function, provider, arguments, times, code=code)

    def delay(self, function, seconds, times=None, *, provider=None, **arguments):
        """The same for calls that take real seconds."""
        self._inject(function, provider, arguments, times, seconds=seconds)

    def tamper(self, change):
        """Each Event that a program writes is replaced by `change(event)`; by None, it vanishes."""
        with self._lock:
            self._calls.tamper = change

    def heal(self):
        """Ends every `fail` and `delay`."""
        with self._lock:
            self._calls.faults.clear()

    def sleep(self, seconds):
        """The machine sleeps: the counter and the wall clock jump."""
        with self._lock:
            self._clock.sleep(seconds)

    def step_wall_clock(self, seconds):
        with self._lock:
            self._clock.step_wall(seconds)

    # Observations

    def sessions(self):
        """{name: description} of the running sessions; see Session.describe."""
        with self._lock:
            return {each.name: each.describe() for each in self._kernel.sessions.values()}

    def wait_for_consumers(self, count=1):
        """Waits until so many sessions are in ProcessTrace, and returns `sessions()`."""
        wait_until(lambda: sum(each["consumers"] > 0 for each in self.sessions().values()) >= count,
                   f"{count} consumed sessions")
        return self.sessions()

    def calls(self, function=None):
        """In order, a dict for each call: function, process, in_callback, result (None until it
        returns) and its decoded arguments."""
        with self._lock:
            return copy.deepcopy([call for call in self._calls.log
                                  if function in (None, call["function"])])

    def delivered(self):
        """A Counter of what callbacks were handed, by (provider, id or classic opcode)."""
        with self._lock:
            return by_text(self._kernel.delivered)

    def accepted(self):
        """The same for what went into the buffers of any session."""
        with self._lock:
            return by_text(self._kernel.accepted)

    def tdh_calls(self):
        """A Counter of schemas asked for, by (provider, id or classic opcode, version). Calls that
        only learn the buffer's size are left out."""
        return collections.Counter(
            (call["provider"], call["id"], call["version"]) for call in self.calls()
            if call["function"].endswith("EventInformation") and call["result"] != 122)

    @property
    def profile_interval(self):
        return self._kernel.profile_interval

    def violations(self, clear=False):
        """Misuse so far, as text. The fixture fails a test that leaves any."""
        with self._lock:
            found = list(self._kernel.violations)
            if clear:
                self._kernel.violations.clear()
            return found

    def _guid(self, provider):
        return self._kernel.schemas.resolve(provider)

    def _select(self, name):
        found = [each for each in self._kernel.sessions.values()
                 if name is None or each.name.lower() == name.lower()]
        assert found, f"no session runs that matches {name!r}"
        return found

    def _inject(self, function, provider, arguments, times, **effect):
        assert hasattr(self._calls, function), f"{function} is not simulated"
        if provider is not None:
            arguments["provider"] = guid_text(self._guid(provider))
        with self._lock:
            self._calls.faults.append(
                {"match": {"function": function, **arguments}, "times": times, **effect})


def by_text(counts):
    return collections.Counter({(guid_text(guid), id): n for (guid, id), n in counts.items()})
