"""The state of the simulated host: sessions, their buffers, and who gets which event. All of it is
guarded by Kernel.lock."""

import collections
import dataclasses
import itertools
import struct
import threading
import time
import uuid

from etwsim_events import (BITS_64, CLASS_NAMES, CLASSES, CLASSIC, FLAGS, LOSS_NOTICE, guid_bytes,
                           guid_text, kernel_event, make_event, record_size, selector)
from etwsim_schemas import Schemas

REAL_TIME, PAGED, SYSTEM_LOGGER, INDEPENDENT = 0x100, 0x1000000, 0x2000000, 0x8000000
BUFFERING, SHARED_BUFFERS = 0x400, 0x10000000
PROFILE, NO_SYSCONFIG = 0x1000000, 0x10000000
KERNEL_LOGGER = "nt kernel logger"
RESERVED_LOGGERS = (KERNEL_LOGGER, "circular kernel context logger")
KERNEL_LOGGER_GUID = guid_bytes("9e814aad-3204-11d2-9a82-006008a86939")
COUNTERS = ("events_lost", "buffers_written", "log_buffers_lost", "realtime_buffers_lost")
BUFFER_HEADER_BYTES = 72

# Kernel-Process, -Network, -Disk, -File, -Registry, -Memory, HttpService and TCPIP.
DRIVER_PROVIDERS = {guid_bytes(guid) for guid in (
    "22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716", "7dd42a49-5329-4832-8dfd-43d979153a88",
    "c7bde69a-e1e0-4177-b6ef-283ad1525271", "edd08927-9cc4-4e65-b970-c2560fb5c289",
    "70eb4f03-c1de-4f73-a051-33d13d5413bd", "d1d93ef7-e1f2-4f45-9943-03d245fe6c00",
    "dd5ef90a-6398-47a4-ad34-4dcecdef795f", "2f07e2ee-15db-40f1-90ef-9d7ba282188a")}

# By item type: the enable property that asks for it, and its data if the event has none.
OPTIONAL_ITEMS = {
    2: (0x1, bytes.fromhex("010100000000000512000000")),
    3: (0x2, struct.pack("<I", 1)),
    5: (0x4, None),
    6: (0x4, struct.pack("<3Q", 0, 0x7FF800001000, 0x140001000)),
    9: (0x8, None),
    10: (0x100, struct.pack("<Q", 1)),
    13: (0x80, struct.pack("<Q", 0x1000000000001)),
    16: (0x800, None),
}


@dataclasses.dataclass(frozen=True)
class Settings:
    cpus: int = 4
    rights: str = "admin"  # Or "log_users" (Performance Log Users), or "none".
    profile_privilege: bool = True
    build: int = 20348
    max_sessions: int = 64
    max_system_loggers: int = 8  # 0 in a container.
    nonpaged_bytes: int = 2**30  # For the buffers of all sessions.
    disk_bytes: int = 2**40  # Free for trace files.
    backlog_buffers: int = 256  # Kept for a session that has no consumer.
    drain_seconds: float = 0  # Real time from a session's last buffer to ProcessTrace's return.
    disable_result: int = 0  # Or 1168 or 234; the provider is disabled all the same.

    # Either may be what Windows does.
    bad_filters_refused: bool = True
    filters_all_apply: bool = True  # Otherwise an event needs to pass only one.
    counters_wrap: bool = True  # Otherwise they stay at 2**32 - 1.
    query_clears_counters: bool = False
    header_events: bool = True  # A live consumer gets EventTrace opcodes 0 and 8.
    open_checks_session: bool = False  # Otherwise only ProcessTrace finds it missing or denied.
    private_rundown_repeats: bool = True
    private_sysconfig: bool = True
    stack_filter_before_1709: bool = False
    other_stack_hooks: bool = True
    unregistered_level_update_fails: bool = True
    saving_keeps_ring: bool = True  # Otherwise a flush to a file empties a buffering session.


Registration = collections.namedtuple("Registration", "pid kernel legacy exe")


def tracelogging_name(event):
    metadata = dict(event.extended).get(11)
    if metadata is None:
        return None
    start = next(i for i in range(2, len(metadata)) if metadata[i] < 0x80) + 1
    return metadata[start:].partition(b"\0")[0].decode(errors="replace")


def matches(event, level, any, all):
    return event.level <= (level or 255) and (
        event.keywords == 0 or bool(event.keywords & (any or ~0)) and event.keywords & all == all)


def filter_passes(spec, event):
    """For the filters that are dicts. Those by id ignore TraceLogging, those by name all else."""
    name = tracelogging_name(event)
    if "ids" in spec:
        return name is not None or (event.id in spec["ids"]) == spec["allow"]
    if "names" in spec and name is None:
        return True
    hit = matches(event, spec["level"], spec["any"], spec["all"])
    return (hit and name in spec.get("names", [name])) == spec["allow"]


@dataclasses.dataclass
class Enable:
    level: int = 255
    any: int = 0
    all: int = 0
    properties: int = 0
    timeout: int = 0
    filters: dict = dataclasses.field(default_factory=dict)
    late_pids: list = dataclasses.field(default_factory=list)  # Too late for the pid filter.

    def passes(self, event, registrations, settings):
        if not matches(event, self.level, self.any, self.all):
            return False
        if event.keywords == 0 and self.properties & 0x10:
            return False
        verdicts = [filter_passes(self.filters[key], event)
                    for key in ("event_ids", "event_names") if key in self.filters]
        if "pids" in self.filters:
            verdicts.append(event.pid in self.filters["pids"] and event.pid not in self.late_pids)
        if "executables" in self.filters:
            names = [name.lower() for name in self.filters["executables"]]
            verdicts.append(any(each.pid == event.pid and each.exe.lower() in names
                                for each in registrations))
        return all(verdicts) if settings.filters_all_apply or not verdicts else any(verdicts)

    def dress(self, event):
        """The event with the extended items that were asked for, and no other optional ones."""
        if not self.properties and not event.extended:
            return event
        asked = self.properties
        if not all(filter_passes(spec, event) for key, spec in self.filters.items()
                   if key.startswith("stack")):
            asked &= ~0x4
        items = dict(event.extended)
        for kind, (bit, default) in OPTIONAL_ITEMS.items():
            if not asked & bit:
                items.pop(kind, None)
            elif default is not None and not (kind == 6 and 5 in items):
                items.setdefault(kind, default)
        if 6 in items:
            items[6] = items[6][:8 + 8 * 192]
        return event._replace(extended=tuple(items.items()))


@dataclasses.dataclass
class Load:
    events: tuple
    rate: float
    start: float
    written: int = 0
    stopped: bool = False

    def stop(self):
        self.stopped = True


@dataclasses.dataclass(eq=False)
class Consumer:
    """What OpenTraceW returns."""
    process: int
    name: str
    logfile: bytearray
    raw: bool
    session: object
    queue: collections.deque = dataclasses.field(default_factory=collections.deque)
    processing: bool = False
    closed: bool = False


class Flood(list):
    """The events of a buffer that the DLL delivers many times."""

    def __init__(self, events, rounds, per_second):
        super().__init__(events)
        self.rounds, self.per_second = rounds, per_second


class Session:
    def __init__(self, kernel, name, guid, mode):
        self.kernel, self.name, self.mode = kernel, name, mode
        self.guid = guid if guid and any(guid) else uuid.uuid4().bytes_le
        self.handle = next(n for n in itertools.count(1) if n not in kernel.sessions)
        self.thread = next(kernel.thread_ids)
        self.system = bool(mode & SYSTEM_LOGGER) or name.lower() == KERNEL_LOGGER
        self.creator = None
        self.running = True
        self.foreign = self.protected = self.stalled = False
        self.clock = self.flush_timer = 1
        self.buffer_kb, self.min_buffers, self.max_buffers, self.buffers = 64, 0, 0, 0
        self.requested = {}
        self.file = None  # A LogFile.
        self.masks = [0] * 8
        self.stacks = []
        self.stack_owners = {}  # The stamps of the latest events whose stacks were asked for.
        self.providers = {}
        self.counters = dict.fromkeys(COUNTERS, 0)
        self.filling = {}  # CPU: [bytes used, events]
        self.backlog = collections.deque()
        self.ring = collections.deque()  # In buffering mode, the full buffers: (CPU, events).
        self.consumers = []
        self.notices = []
        self.last_flush = kernel.clock.now()

    @property
    def flags(self):
        return self.masks[0]

    @property
    def flush_due(self):
        if not self.flush_timer:
            return float("inf")
        return self.last_flush + self.flush_timer * self.kernel.clock.frequency

    def room_for_buffers(self):
        used = sum(each.max_buffers * each.buffer_kb * 1024
                   for each in self.kernel.sessions.values() if each is not self)
        return (self.kernel.settings.nonpaged_bytes - used) // (self.buffer_kb * 1024)

    def size_buffers(self, buffer_kb, minimum, maximum):
        """False if not even the minimum fits in non-paged memory."""
        self.buffer_kb = min(max(buffer_kb or 64, 4), 16384)
        floor = 2 if self.mode & SHARED_BUFFERS else 2 * self.kernel.settings.cpus
        self.buffers = self.min_buffers = max(minimum, floor)
        self.set_maximum(maximum)
        return self.min_buffers <= self.room_for_buffers()

    def set_maximum(self, maximum):
        if self.mode & BUFFERING:
            maximum = 0  # A ring has its minimum, and never grows.
        self.max_buffers = max(min(maximum, self.room_for_buffers()), self.buffers)

    def buffers_in_use(self):
        queued = max((len(each.queue) for each in self.consumers), default=0)
        return len(self.filling) + len(self.ring) + queued

    def statistics(self):
        wrap = self.kernel.settings.counters_wrap
        return {"buffers": self.buffers,
                "free_buffers": max(self.buffers - self.buffers_in_use(), 0),
                **{key: value % 2**32 if wrap else min(value, 2**32 - 1)
                   for key, value in self.counters.items()}}

    def describe(self):
        """`providers` maps a GUID to the fields of Enable; `stacks` lists (class, opcode);
        `requested` has the sizes that StartTraceW was given."""
        names = ("name handle mode flags system foreign clock buffer_kb min_buffers max_buffers "
                 "flush_timer requested").split()
        return {**{name: getattr(self, name) for name in names}, **self.statistics(),
                "guid": guid_text(self.guid), "masks": list(self.masks),
                "file": self.file and self.file.name,
                "max_file_size": self.file.max_size if self.file else 0,
                "stacks": describe_hooks(self.stacks), "consumers": len(self.consumers),
                "providers": {guid_text(guid): dataclasses.asdict(enable)
                              for guid, enable in self.providers.items()}}

    def offer(self, event):
        if event.provider in CLASS_NAMES:
            if self.system:
                self._offer_kernel(event)
        elif enable := self.providers.get(event.provider):
            kernel = self.kernel
            shut_out = self.mode & PAGED or "pids" in enable.filters
            if not (shut_out and kernel.is_driver(event.provider)) and enable.passes(
                    event, kernel.registrations.get(event.provider, ()), kernel.settings):
                self.append(enable.dress(event))

    def _wants_kernel(self, event):
        if event.provider == CLASSES["StackWalk"]:
            owner = int.from_bytes(event.payload[:8], "little")
            return event.opcode == 32 and owner in self.stack_owners
        if event.provider == CLASSES["SystemConfig"]:
            return not self.flags & NO_SYSCONFIG and (
                self.kernel.settings.private_sysconfig or self.name.lower() == KERNEL_LOGGER)
        needed = FLAGS.get((event.provider, event.opcode))
        return needed is not None and self.flags & needed == needed

    def _offer_kernel(self, event):
        if not self._wants_kernel(event):
            return
        self.append(event._replace(extended=()) if event.extended else event)
        hook = (event.provider, event.opcode)
        if ((CLASSES["Process"], 10) if hook == (CLASSES["Image"], 10) else hook) in self.stacks:
            self.stack_owners[event.stamp] = True
            if len(self.stack_owners) > 100_000:
                self.stack_owners = dict(list(self.stack_owners.items())[50_000:])
            if stack := dict(event.extended).get(6):
                payload = struct.pack("<qII", event.stamp, event.pid, event.tid) + stack[8:][:1536]
                self.append(kernel_event("StackWalk", 32, payload, stamp=event.stamp + 1,
                                         cpu=event.cpu, pid=event.pid, tid=event.tid))

    def append(self, event):
        cpu = 0 if self.mode & SHARED_BUFFERS else event.cpu % self.kernel.settings.cpus
        size, room = record_size(event) + 7 & ~7, self.buffer_kb * 1024 - BUFFER_HEADER_BYTES
        fits = size <= min(room, 0xFFFF)
        if fits and cpu in self.filling and self.filling[cpu][0] + size > room:
            self._send(cpu)
        if not fits or (cpu not in self.filling and not self._take_buffer(cpu)):
            self.lose(events=1)
            return
        self.filling[cpu][0] += size
        self.filling[cpu][1].append(event if event.cpu == cpu else event._replace(cpu=cpu))
        self.kernel.accepted[selector(event)] += 1

    def _take_buffer(self, cpu):
        if self.ring and self.buffers_in_use() >= self.max_buffers:
            self.ring.popleft()  # What a ring overwrites does not count as lost.
        in_use = self.buffers_in_use()
        if in_use >= self.max_buffers or len(self.backlog) >= self.kernel.settings.backlog_buffers:
            return False
        self.buffers = max(self.buffers, in_use + 1)
        self.filling[cpu] = [0, []]
        return True

    def _send(self, cpu):
        _, events = self.filling.pop(cpu, (0, []))
        if self.mode & BUFFERING:
            self.ring.append((cpu, events))
            return
        now = self.kernel.clock.now()
        if self.file and events:
            self.file.write(cpu, events)
        events[:0] = [make_event(LOSS_NOTICE, opcode=opcode, version=2, level=0, stamp=now,
                                 flags=CLASSIC | BITS_64) for opcode in self.notices]
        self.notices.clear()
        self.counters["buffers_written"] += 1
        if self.mode & REAL_TIME:
            for queue in [each.queue for each in self.consumers] or [self.backlog]:
                queue.append(events)
            self.kernel.buffer_sent = True
            self.kernel.lock.notify_all()

    def flush(self):
        """The CPU whose events are newest goes first, for the worst inversions. A ring has
        nowhere to deliver to."""
        if self.mode & BUFFERING:
            return
        order = sorted(self.filling, key=lambda cpu: -self.filling[cpu][1][0].stamp)
        for cpu in order or ([0] if self.notices else []):
            self._send(cpu)

    def lose(self, events=0, realtime_buffers=0, log_buffers=0, notice=True):
        for counter, count, opcode in [("events_lost", events, 32),
                                       ("realtime_buffers_lost", realtime_buffers, 33),
                                       ("log_buffers_lost", log_buffers, 34)]:
            self.counters[counter] += count
            if count and notice and opcode not in self.notices:
                self.notices.append(opcode)


def describe_hooks(hooks):
    return [(CLASS_NAMES.get(guid) or guid_text(guid), opcode) for guid, opcode in hooks]


class Kernel:
    def __init__(self, clock):
        self.clock = clock
        self.lock = threading.Condition()
        self.settings = Settings()
        self.schemas = Schemas()
        self.sessions = {}  # By handle.
        self.registrations = {}
        self.scripts = {"capture_state": [], "rundown": [], "stop": []}
        self.loads = []
        self.accepted = collections.Counter()
        self.delivered = collections.Counter()
        self.violations = []
        self.profile_interval = 10000
        self.thread_ids = itertools.count(400, 4)
        self.closed = self.playing = self.buffer_sent = False

    def find(self, name):
        return next((each for each in self.sessions.values()
                     if each.name.lower() == name.lower()), None)

    def is_driver(self, guid):
        return guid in DRIVER_PROVIDERS or any(r.kernel for r in self.registrations.get(guid, ()))

    def enablers(self, guid):
        return [each for each in self.sessions.values() if guid in each.providers]

    def register(self, guid, registration):
        known = self.registrations.setdefault(guid, [])
        if all(each.pid != registration.pid for each in known):
            for session in self.enablers(guid):
                session.providers[guid].late_pids.append(registration.pid)
        known.append(registration)

    def refusal(self, session):
        """Why a new session cannot start, or 0."""
        running = self.sessions.values()
        if self.find(session.name) or any(each.guid == session.guid for each in running):
            return 183
        if len(running) >= self.settings.max_sessions:
            return 1450
        if session.system:
            limit = self.settings.max_system_loggers
            private = sum(each.system and each.name.lower() not in RESERVED_LOGGERS
                          for each in running)
            if limit == 0 or (session.name.lower() not in RESERVED_LOGGERS
                              and private >= limit - len(RESERVED_LOGGERS)):
                return 1450
        return 0

    def start_outside(self, name, guid, mode, flags):
        if name.lower() == KERNEL_LOGGER:
            guid = KERNEL_LOGGER_GUID
        session = Session(self, name, guid, mode)
        assert not self.refusal(session), f"{name} cannot start: {self.refusal(session)}"
        session.size_buffers(64, 0, 64)
        session.foreign = True
        session.masks[0] = flags
        self.sessions[session.handle] = session
        return session

    def stop(self, session):
        self.run_script("stop", session)
        session.flush()
        if session.file:
            session.file.close()
        session.running = False
        del self.sessions[session.handle]
        self.lock.notify_all()

    def run_script(self, trigger, session, wanted=lambda event: True):
        for event in filter(wanted, self.scripts[trigger]):
            session.offer(event._replace(stamp=self.clock.now()))

    def set_masks(self, session, masks, first=False):
        raised = masks[0] & ~session.flags
        session.masks = list(masks)
        if first or self.settings.private_rundown_repeats or session.name.lower() == KERNEL_LOGGER:
            self.run_script("rundown", session,
                            lambda event: FLAGS.get((event.provider, event.opcode), 0) & raised)

    def write(self, event):
        for session in self.sessions.values():
            session.offer(event)

    def write_now(self, event):
        if event.stamp is None:
            event = event._replace(stamp=self.clock.now())
        self.write(event)
        return event.stamp

    def wait_for_delivery(self):
        """Until each consumer that is not stalled has had every buffer that was sent to it."""
        self.buffer_sent = False
        assert self.lock.wait_for(lambda: not any(
            consumer.queue for session in self.sessions.values() if not session.stalled
            for consumer in session.consumers), 120), "a callback does not return"

    def flush_those_due(self):
        now = self.clock.now()
        for session in self.sessions.values():
            if now >= session.flush_due:
                session.last_flush = now
                session.flush()

    def _run_load(self, load):
        # The bound lets calls in when the rate is more than this machine can do.
        due = min(int((time.monotonic() - load.start) * load.rate), load.written + 2000)
        while load.written < due and not load.stopped:
            cpu, index = divmod(load.written, len(load.events))
            load.written += 1
            self.write_now(load.events[index]._replace(cpu=cpu % self.settings.cpus))

    def run_timers(self):
        while not self.closed:
            time.sleep(0.01)
            with self.lock:
                for load in self.loads:
                    self._run_load(load)
                for session in [s for s in self.sessions.values() if s.file and s.file.is_full]:
                    self.stop(session)
                if not self.playing:
                    self.flush_those_due()
