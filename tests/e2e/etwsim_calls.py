"""The Windows functions of the simulated host. Each reads and logs its arguments, calls `admit` to
meet injected faults, checks the arguments, and only then acts."""

import collections
import inspect
import itertools
import struct
import time

from etwsim_arguments import (TRACED_GUID, Call, Refusal, check_mode, name_fits, read_block,
                              read_parameters, require, write_block)
from etwsim_events import (CLASSIC, KNOWN_STACK_HOOKS, guid_text, kernel_event, pack_record,
                           selector, wide)
from etwsim_files import LogFile, save_ring
from etwsim_kernel import (BUFFERING, COUNTERS, INDEPENDENT, KERNEL_LOGGER, KERNEL_LOGGER_GUID,
                           PROFILE, REAL_TIME, Consumer, Enable, Session, describe_hooks)
from etwsim_link import BadPointer
from etwsim_writing import Writing

U32 = 0xFFFFFFFF
BAD_TRACE_HANDLE = 2**64 - 1
BUILD_1709, BUILD_1809 = 16299, 17763
REQUESTED = ("buffer_kb", "min_buffers", "max_buffers", "flush_timer")


class Calls(Writing):
    def __init__(self, kernel):
        super().__init__()
        self.kernel = kernel
        self.log = []
        self.faults = []
        self._processes = {}  # Numbered from 1 in the order of their first calls.
        self._privileged = set()
        self._consumers = {}
        self._trace_handles = itertools.count(0x101)
        self._consuming_threads = set()

    @property
    def _settings(self):
        return self.kernel.settings

    def serve(self, caller):
        function = getattr(self, caller.function)
        count = len(inspect.signature(function).parameters) - 1
        with self.kernel.lock:
            process = self._processes.setdefault(caller.process, len(self._processes) + 1)
            entry = {"function": caller.function, "process": process, "result": None,
                     "in_callback": (process, caller.thread) in self._consuming_threads}
            self.log.append(entry)
            call = Call(self, caller, entry)
            try:
                entry["result"] = function(call, *caller.arguments[:count]) or call.late_result
                return entry["result"]
            except BadPointer as error:
                refusal = Refusal(998, str(error))
            except Refusal as error:
                refusal = error
            call.expect(refusal.cause is None, refusal.cause)
            entry["result"] = caller.last_error = refusal.code
            return {"OpenTraceW": BAD_TRACE_HANDLE, "AdjustTokenPrivileges": 0,
                    "CheckTokenMembership": 0, "GetActiveProcessorCount": 0,
                    }.get(caller.function, refusal.code)

    def pause(self, seconds):
        """Lets other calls in meanwhile."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.kernel.lock.wait(end - time.monotonic())

    def _may_use(self, session):
        rights = self._settings.rights
        return not session.protected and (
            rights == "admin" or rights == "log_users" and not session.system)

    def _name_of(self, handle):
        return getattr(self.kernel.sessions.get(handle), "name", None)

    def _session(self, call, handle, name=None, change=True):
        require(handle or name is not None, 87, "neither a handle nor a name")
        session = self.kernel.sessions.get(handle) if name is None else self.kernel.find(name)
        require(session, 4201)
        call.expect(not (change and session.foreign), f"changes a stranger's {session.name}")
        require(self._may_use(session), 5)
        return session

    def _check_flags(self, call, session, flags, profiles=False):
        call.expect(flags < 2**29, "bits 29 to 31 of EnableFlags are set")
        call.expect(session.system or not flags, "EnableFlags on what is no system logger")
        if (flags & ~session.flags & PROFILE) or profiles:
            require(call.process in self._privileged, 1314)

    # Sessions

    def StartTraceW(self, call, out, name_address, address):
        call.entry["name"] = name = call.caller.text(name_address)
        require(out and name, 87, "the handle's address or the name is missing")
        call.caller.pack("<Q", out, 0)
        block, file = read_block(call, address)
        requested = {key: getattr(block, key) for key in REQUESTED}
        call.admit(guid=guid_text(block.guid), mode=block.mode, flags=block.flags,
                   clock=block.clock, **requested)
        require(len(wide(name)) <= 2050, 87, "the name has over 1024 characters")
        require(block.name_offset, 87, "LoggerNameOffset is 0")
        require(name_fits(block, name), 24, "no room for the name")
        require(block.wnode_flags & TRACED_GUID, 87, "Wnode.Flags lacks WNODE_FLAG_TRACED_GUID")
        require((block.guid == KERNEL_LOGGER_GUID) == (name.lower() == KERNEL_LOGGER), 87,
                "SystemTraceControlGuid and NT Kernel Logger go only together")
        require(block.clock <= 3, 87, f"there is no clock {block.clock}")
        check_mode(block, file)
        session = Session(self.kernel, name, block.guid, block.mode)
        call.expect(block.mode & INDEPENDENT, "the mode lacks INDEPENDENT_SESSION_MODE")
        call.expect(block.clock < 2 or block.clock == 2 and not session.system,
                    f"clock {block.clock} does not suit this session")
        require(self._may_use(session), 5)
        require(not self.kernel.refusal(session), self.kernel.refusal(session))
        self._check_flags(call, session, block.flags)
        require(session.size_buffers(block.buffer_kb, block.min_buffers, block.max_buffers), 8)
        session.creator, session.requested = call.process, requested
        session.clock, session.flush_timer = block.clock or 1, block.flush_timer
        if block.mode & REAL_TIME:
            session.flush_timer = block.flush_timer or 1
        if file:
            session.file = LogFile(session, file, block.max_file_size)
        self.kernel.sessions[session.handle] = session
        self.kernel.set_masks(session, [block.flags] + [0] * 7, first=True)
        call.entry["handle"] = session.handle
        call.caller.pack("<Q", out, session.handle)
        write_block(call, address, block, session)

    def ControlTraceW(self, call, handle, name_address, address, code):
        name = call.caller.text(name_address)
        control = dict(enumerate(["query", "stop", "update", "flush"])).get(code & U32)
        call.entry.update(handle=handle, name=name, control=control,
                          session=name or self._name_of(handle))
        block, file = read_block(call, address, from_query=control == "update")
        if control == "flush" and file:
            call.entry["file"] = file
        if control == "update":
            call.entry.update(flags=block.flags, mode=block.mode, flush_timer=block.flush_timer,
                              max_buffers=block.max_buffers)
        call.admit(standing=234)
        require(control, 87, f"there is no control code {code & U32}")
        session = self._session(call, handle, name, change=control != "query")
        if control == "stop":
            call.entry["providers"] = sorted(map(guid_text, session.providers))
            self.kernel.stop(session)
        elif control == "update":
            self._update(call, session, block)
        elif control == "flush" and file:
            require(session.mode & BUFFERING, 87, "only a buffering session is flushed to a file")
            save_ring(session, file)
        elif control == "flush":
            session.flush()
        fitted = write_block(call, address, block, session)
        if control == "query" and self._settings.query_clears_counters:
            session.counters = dict.fromkeys(COUNTERS, 0)
        require(fitted, 234)

    def _update(self, call, session, block):
        require(block.wnode_flags & TRACED_GUID, 87, "Wnode.Flags lacks WNODE_FLAG_TRACED_GUID")
        require(not block.file_offset, 161, "an update with a file offset switches files")
        self._check_flags(call, session, block.flags)
        call.expect(block.mode & REAL_TIME or not session.mode & REAL_TIME,
                    "the update turns real-time delivery off")
        require(not (block.mode & REAL_TIME and session.mode & BUFFERING), 87,
                "a buffering session cannot deliver in real time")
        session.mode = session.mode & ~REAL_TIME | block.mode & REAL_TIME
        session.flush_timer = block.flush_timer or session.flush_timer
        session.set_maximum(block.max_buffers or session.max_buffers)
        self.kernel.set_masks(session, [block.flags, *session.masks[1:]])

    def QueryAllTracesW(self, call, array, count, count_address):
        count &= U32
        call.admit(count=count)
        require(array and count_address, 87, "an argument is NULL")
        require(0 < count <= self._settings.max_sessions, 87)
        addresses = call.caller.unpack(f"<{count}Q", array)
        blocks = [read_block(call, address)[0] for address in addresses]
        require(all(block.name_offset and block.file_offset for block in blocks), 87,
                "an element lacks an offset")
        visible = [each for _, each in sorted(self.kernel.sessions.items()) if self._may_use(each)]
        fitted = [write_block(call, *each) for each in zip(addresses, blocks, visible)]
        call.caller.pack("<I", count_address, len(visible))
        require(len(visible) <= count and all(fitted), 234)

    def TraceSetInformation(self, call, handle, kind, address, size):
        kind, size = kind & U32, size & U32
        require(size <= 2**16, 24, f"the size is {size}")
        data = call.caller.read(address, size)
        call.admit(handle=handle, session=self._name_of(handle), information_class=kind, data=data)
        require(kind in (3, 4, 5), 50)
        if kind == 5:
            require(handle == 0, 87, "the profile interval takes handle 0")
            require(size == 8, 24, f"the size is {size}")
            require(call.process in self._privileged, 1314)
            source, call.entry["interval"] = struct.unpack("<II", data)
            require(source == 0, 50)
            self.kernel.profile_interval = max(call.entry["interval"], 1221)
            return
        session = self._session(call, handle)
        require(session.system, 87, f"{session.name} is no system logger")
        if kind == 4:
            require(size == 32, 24, f"the size is {size}")
            call.entry["masks"] = masks = list(struct.unpack("<8I", data))
            self._check_flags(call, session, masks[0], profiles=masks[1] & 0x402)
            self.kernel.set_masks(session, masks)
            return
        require(size % 24 == 0, 24, f"the size is {size}")
        entries = list(struct.iter_unpack("<16sB7s", data))
        require(len(entries) <= 256, 87, f"{len(entries)} stack entries")
        call.expect(not any(any(entry[2]) for entry in entries), "reserved bytes are not 0")
        hooks = [entry[:2] for entry in entries]
        call.entry["stacks"] = describe_hooks(hooks)
        require(self._settings.other_stack_hooks or set(hooks) <= KNOWN_STACK_HOOKS, 87)
        session.stacks = hooks

    def TraceQueryInformation(self, call, handle, kind, address, size, needed):
        kind &= U32
        call.admit(handle=handle, session=self._name_of(handle), information_class=kind)
        require(kind in (4, 5), 50)
        if kind == 4:
            data = struct.pack("<8I", *self._session(call, handle, change=False).masks)
        else:
            require(handle == 0, 87, "the profile interval takes handle 0")
            data = struct.pack("<II", 0, self.kernel.profile_interval)
        if needed:
            call.caller.pack("<I", needed, len(data))
        require(size & U32 == len(data), 24)
        call.caller.write(address, data)

    # Providers

    def EnableTraceEx2(self, call, handle, provider, code, level, any, all, timeout, parameters):
        guid = call.guid(provider)
        control = dict(enumerate(["disable", "enable", "capture_state"])).get(code & U32)
        call.entry.update(handle=handle, session=self._name_of(handle), control=control,
                          provider=guid_text(guid))
        properties, filters, flaws = read_parameters(call, parameters)
        arguments = {"level": level & 0xFF, "any": any, "all": all, "properties": properties,
                     "timeout": timeout & U32, "filters": filters}
        call.admit(standing=1460, **arguments)
        require(control, 87, f"there is no control code {code & U32}")
        call.expect(timeout & U32 != U32, "it may wait for ever")
        call.expect(not flaws, "; ".join(flaws))
        require(not flaws or not self._settings.bad_filters_refused, 87)
        session = self._session(call, handle)
        if control == "disable":
            return self._settings.disable_result if session.providers.pop(guid, None) else 1168
        if control == "enable":
            return self._enable(call, session, guid, Enable(**arguments))
        enabled = session.providers.get(guid)
        call.expect(enabled, "state is asked of a provider that is not enabled")
        call.expect(not enabled or (enabled.any, enabled.all) == (any, all),
                    "state is asked for with other keywords than were enabled")
        return self.kernel.run_script("capture_state", session, lambda e: e.provider == guid)

    def _check_build(self, enable):
        build, kinds = self._settings.build, set(enable.filters)
        require(enable.properties < (0x1000 if build >= BUILD_1809 else 0x400), 87)
        if build < BUILD_1709:
            require(not kinds & {"event_names", "stack_names", "stack_level_keywords"}, 87)
            require("stack_ids" not in kinds or self._settings.stack_filter_before_1709, 87)

    def _enable(self, call, session, guid, enable):
        kernel, kinds = self.kernel, set(enable.filters)
        self._check_build(enable)
        call.expect(not session.system, "a provider shares a system logger")
        call.expect(not (kinds & {"pids", "executables"} and kernel.is_driver(guid)),
                    f"a process filter turns the kernel-mode provider {guid_text(guid)} off")
        call.expect(enable.properties & 0x4 or not any(k.startswith("stack") for k in kinds),
                    "a stack filter without the stack property")
        registrations = kernel.registrations.get(guid, ())
        if not registrations and self._settings.unregistered_level_update_fails:
            require(session.providers.get(guid, enable).level == enable.level, 1)
        others = [each for each in kernel.enablers(guid) if each is not session]
        if any(each.legacy for each in registrations):
            call.expect(enable.any, "a legacy provider takes no keywords to mean no flags")
            while others:
                del others.pop().providers[guid]
        require(len(others) < 8, 1450)
        session.providers[guid] = enable

    def EnumerateTraceGuidsEx(self, call, kind, input, input_size, out, size, needed):
        kernel, kind = self.kernel, kind & U32
        require(kind != 1 or input_size & U32 == 16, 87, "the input is not one GUID")
        guid = call.guid(input) if kind == 1 else None
        call.admit(information_class=kind, provider=guid and guid_text(guid))
        require(kind in (0, 1), 50)
        known = {*kernel.registrations, *(g for s in kernel.sessions.values() for g in s.providers)}
        if kind == 0:
            return call.answer(b"".join(sorted(known)), out, needed, size & U32)
        require(guid in known, 4200)
        enables = [(each.handle, each.providers[guid]) for each in kernel.enablers(guid)]
        entries = b"".join(struct.pack("<IBxHI4xQQ", 1, e.level, handle, e.properties, e.any, e.all)
                           for handle, e in enables)
        instances = [(0 if each.kernel else each.pid, int(each.legacy))
                     for each in kernel.registrations.get(guid, ())] or [(0, 2)]
        data = struct.pack("<II", len(instances), 0)
        for number, (pid, flags) in enumerate(instances, 1):
            next_offset = 16 + len(entries) if number < len(instances) else 0
            data += struct.pack("<4I", next_offset, len(enables), pid, flags) + entries
        return call.answer(data, out, needed, size & U32)

    # Consuming

    def OpenTraceW(self, call, address):
        require(address, 87, "the logfile is NULL")
        logfile = bytearray(call.caller.read(address, 448))
        file, name, mode = struct.unpack_from("<QQ12xI", logfile)
        name = call.caller.text(name)
        call.admit(name=name, mode=mode)
        require(bool(file) != (name is not None), 87, "give either a file or a session")
        require(not file, 161, "only real-time sessions are simulated")
        require(mode & REAL_TIME, 87, "a session needs PROCESS_TRACE_MODE_REAL_TIME")
        require(mode & 0x10000000, 87, "the mode lacks PROCESS_TRACE_MODE_EVENT_RECORD")
        call.expect(not any(logfile[16:28] + logfile[32:400] + logfile[408:420]),
                    "the logfile was not zeroed")
        session = self.kernel.find(name)
        if self._settings.open_checks_session:
            require(session, 4201)
            require(self._may_use(session), 5)
        if session:
            call.expect(mode & 0x1000 or not session.system, "kernel events need RAW_TIMESTAMP")
            logfile[120:400] = self._logfile_header(session)
            struct.pack_into("<I", logfile, 432, session.system)
            call.caller.write(address, logfile)
        call.entry["handle"] = handle = next(self._trace_handles)
        self._consumers[handle] = Consumer(call.process, name, logfile, mode & 0x1000, session)
        return handle

    def _logfile_header(self, session):
        """PointerSize is left 0: it cannot be relied on in a live session."""
        clock, settings = self.kernel.clock, self._settings
        return struct.pack("<4IqI4xI12xII192x3qII", session.buffer_kb * 1024, 0x0501000A,
                           settings.build, settings.cpus, 0, 156250, session.mode, 0, 2400,
                           clock.filetime(0), clock.frequency, clock.filetime(clock.now()),
                           session.clock, 0)

    def _consumer(self, call, handle, cause):
        consumer = self._consumers.get(handle)
        require(consumer and consumer.process == call.process, 6, f"{handle:#x} was never opened")
        call.entry["name"] = consumer.name
        require(not consumer.closed, 6, cause)
        return consumer

    def ProcessTrace(self, call, handles, count, start, end):
        count &= U32
        require(handles, 87, "the handles are NULL")
        require(1 <= count <= 64, 24, f"{count} handles")
        # Another thread may rightly have closed the handle just before this call.
        consumer, *more = [self._consumer(call, handle, None)
                           for handle in call.caller.unpack(f"<{count}Q", handles)]
        call.admit()
        require(not more, 4206, "more than one real-time handle")
        require(not consumer.processing, 87, "the handle is being processed already")
        if start and end:
            require(call.caller.unpack("<q", start) <= call.caller.unpack("<q", end), 1901)
        session = consumer.session
        require(session and session.running and session.mode & REAL_TIME, 4201)
        require(self._may_use(session), 5)
        consumer.queue, session.backlog = session.backlog, collections.deque()
        if self._settings.header_events:
            now = self.kernel.clock.now()
            header = self._logfile_header(session) + wide(session.name) + wide("")
            consumer.queue.appendleft([kernel_event("EventTrace", 0, header, stamp=now)]
                                      + [kernel_event("EventTrace", 8, stamp=now)] * session.system)
        thread = (call.process, call.caller.thread)
        consumer.processing = True
        session.consumers.append(consumer)
        self._consuming_threads.add(thread)
        try:
            self._consume(call, consumer, session)
        finally:
            consumer.processing = False
            if consumer in session.consumers:
                session.consumers.remove(consumer)
            self._consuming_threads.remove(thread)
            self.kernel.lock.notify_all()

    def _consume(self, call, consumer, session):
        while True:
            ending = consumer.closed or not session.running
            if consumer.queue and (ending or not session.stalled):
                require(self._deliver(call, consumer, consumer.queue[0]), 1223)
                consumer.queue.popleft()
                self.kernel.lock.notify_all()
            elif ending:
                break
            else:
                self.kernel.lock.wait(0.05)
                call.caller.check_alive()
        self.kernel.lock.wait_for(lambda: consumer.closed, self._settings.drain_seconds)

    def _deliver(self, call, consumer, events):
        kernel, session = self.kernel, consumer.session
        convert = int if consumer.raw and session.clock != 2 else kernel.clock.filetime
        records = b"".join(pack_record(each, convert(each.stamp), session.handle)
                           for each in events)
        [read] = struct.unpack_from("<I", consumer.logfile, 24)
        struct.pack_into("<qI", consumer.logfile, 16, kernel.clock.filetime(kernel.clock.now()),
                         read + 1)
        struct.pack_into("<II", consumer.logfile, 408, session.buffer_kb * 1024, len(records))
        data, rounds = bytes(consumer.logfile) + records, getattr(events, "rounds", 1)
        kernel.lock.release()
        try:
            wants_more = (call.caller.deliver(data) if rounds == 1
                          else call.caller.repeat(data, rounds, events.per_second))
        finally:
            kernel.lock.acquire()
        for event in events:
            kernel.delivered[selector(event)] += rounds
        return wants_more

    def CloseTrace(self, call, handle):
        consumer = self._consumer(call, handle, "the handle is closed already")
        call.admit(handle=handle)
        consumer.closed = True
        if consumer.processing:
            consumer.session.consumers.remove(consumer)
            self.kernel.lock.notify_all()
            return 7007
        return 0

    # TDH

    def _event_information(self, call, key, buffer, size):
        call.admit(provider=guid_text(key[0]), id=key[1], version=key[2])
        require(key in self.kernel.schemas.infos, 1168)
        call.answer(self.kernel.schemas.infos[key], buffer, size)

    def TdhGetEventInformation(self, call, record, context_count, contexts, buffer, size):
        require(record and (contexts or not context_count & U32), 87, "an argument is NULL")
        (flags, guid, id, version, opcode, item_count, payload_size, items,
         payload) = call.caller.unpack("<4xH18x16sHB2xB38xHHQQ8x", record)
        require(flags != 0xDDDD, 87, "the record's callback has returned")
        call.caller.read(payload, payload_size)
        call.caller.read(items, 16 * item_count)
        classic = bool(flags & CLASSIC)
        self._event_information(call, (guid, opcode if classic else id, version, classic), buffer,
                                size)

    def TdhGetManifestEventInformation(self, call, provider, descriptor, buffer, size):
        require(descriptor, 87, "the descriptor is NULL")
        id, version = call.caller.unpack("<HB13x", descriptor)
        self._event_information(call, (call.guid(provider), id, version, False), buffer, size)

    def TdhEnumerateProviders(self, call, buffer, size):
        call.admit()
        call.answer(self.kernel.schemas.pack_providers(), buffer, size)

    def TdhEnumerateProviderFieldInformation(self, call, provider, kind, buffer, size):
        key = (call.guid(provider), kind & U32)
        call.admit(provider=guid_text(key[0]))
        require(key in self.kernel.schemas.terms, 1168)
        call.answer(self.kernel.schemas.terms[key], buffer, size)

    def TdhGetEventMapInformation(self, call, record, name, buffer, size):
        require(record and name, 87, "an argument is NULL")
        key = (*call.caller.unpack("<24x16s72x", record), call.caller.text(name))
        call.admit(provider=guid_text(key[0]), name=key[1])
        require(key in self.kernel.schemas.maps, 1168)
        call.answer(self.kernel.schemas.maps[key], buffer, size)

    def TdhEnumerateManifestProviderEvents(self, call, provider, buffer, size):
        guid, schemas = call.guid(provider), self.kernel.schemas
        call.admit(provider=guid_text(guid))
        require(guid in schemas.providers and not schemas.providers[guid][1], 1168)
        descriptors = schemas.descriptors(guid)
        require(descriptors, 4306)
        call.answer(struct.pack("<II", len(descriptors), 0) + b"".join(descriptors), buffer, size)

    # The machine and the account

    def AdjustTokenPrivileges(self, call, token, disable_all, state, size, previous, needed):
        changes = [(11, 0)]
        if not disable_all & U32:
            [count] = call.caller.unpack("<I", state)
            changes = [call.caller.unpack("<QI", state + 4 + 12 * i) for i in range(min(count, 64))]
        call.admit(standing=1300, privileges=changes)
        require(token, 6, "the token is NULL")
        held = self._settings.profile_privilege and not call.late_result
        was_on = call.process in self._privileged
        for luid, attributes in changes:
            if luid != 11 or not held:
                call.caller.last_error = 1300
            elif attributes & 0x2:
                self._privileged.add(call.process)
            else:
                self._privileged.discard(call.process)
        if previous:
            call.answer(struct.pack("<IQI", 1, 11, 2 * was_on), previous, needed, size & U32)
        call.entry["last_error"] = call.caller.last_error
        return 1

    def CheckTokenMembership(self, call, token, sid, answer):
        _, count, authority = call.caller.unpack("<BB6s", sid)
        parts = [int.from_bytes(authority, "big"), *call.caller.unpack(f"<{count}I", sid + 8)]
        call.admit(sid="S-1-" + "-".join(map(str, parts)))
        groups = {"admin": "S-1-5-32-544", "log_users": "S-1-5-32-559", "none": None}
        call.caller.pack("<I", answer, call.entry["sid"] == groups[self._settings.rights])
        return 1

    def ChangeServiceConfig2W(self, call, level, setting):
        """Only logs the recovery actions; Wine then gets the call."""
        if level == 2:
            count, actions = call.caller.unpack("<24xI4xQ", setting)
            call.admit(actions=[call.caller.unpack("<II", actions + 8 * n) for n in range(count)])
        elif level == 4:
            call.admit(also_after_an_exit=bool(call.caller.unpack("<I", setting)[0]))

    def GetActiveProcessorCount(self, call, group):
        group, cpus = group & 0xFFFF, self._settings.cpus
        call.admit(group=group)
        require(group == 0xFFFF or 64 * group < cpus, 87)
        return cpus if group == 0xFFFF else min(cpus - 64 * group, 64)
