"""`dump --format json` against the figures recorded beside each real trace, and its stacks against
the StackWalk records."""

from collections import Counter, defaultdict

from dumped import KEYS, OPTIONAL_KEYS, manifest_flags, number, records, ticks

DISK, FAULT, PROCESS, IMAGE = "3d6fa8d4", "3d6fa8d3", "3d6fa8d0", "2cb15d1d"
TCP, UDP, PERF_INFO, STACK_WALK = "9a280ac0", "bf3a50c5", "ce1dbfb4", "def2fe46"
CLR, HTTP, KERNEL_PROCESS, KERNEL_NETWORK = "e13c0d23", "dd5ef90a", "22fb2cd6", "7dd42a49"


class Figures:
    """A method for each name in the `aggregates` of NAME.expected.json."""

    def __init__(self, everything, facts):
        self.all = everything
        self.facts = facts
        self.by_provider = defaultdict(list)
        for record in everything:
            self.by_provider[record["provider_guid"][:8]].append(record)

    def select(self, provider, *ids):
        return [record for record in self.by_provider[provider]
                if (record["opcode"] if record["id"] is None else record["id"]) in ids]

    def values(self, field, provider, *ids):
        return [record["fields"][field] for record in self.select(provider, *ids)]

    def total(self, field, provider, *ids):
        sizes = self.values(field, provider, *ids)
        return {"events": len(sizes), "bytes": sum(map(number, sizes))}

    def network(self, provider, opcodes, ids):
        if self.by_provider[provider]:
            return self.total("size", provider, *opcodes)
        return self.total("size", KERNEL_NETWORK, *ids)

    def durations(self, provider, start, ends, key):
        opened, lengths = {}, []
        for record in self.select(provider, start, *ends):
            if record["id"] == start:
                opened[key(record)] = ticks(record["time"])
            elif key(record) in opened:
                lengths.append(ticks(record["time"]) - opened.pop(key(record)))
        return {"pairs": len(lengths), "sum_100ns": sum(lengths), "max_100ns": max(lengths)}, \
            {"min_100ns": min(lengths), "unfinished": len(opened)}

    def disk_read(self):
        return self.total("TransferSize", DISK, 10)

    def disk_write(self):
        return self.total("TransferSize", DISK, 11)

    def hard_fault(self):
        return self.total("ByteCount", FAULT, 32)

    def tcp_send(self):
        return self.network(TCP, (10, 26), (10, 26))

    def tcp_recv(self):
        return self.network(TCP, (11, 27), (11, 27))

    def udp_send(self):
        return self.network(UDP, (10, 26), (42, 58))

    def udp_recv(self):
        return self.network(UDP, (11, 27), (43, 59))

    def process_starts_by_image(self):
        return Counter(self.values("ImageFileName", PROCESS, 1))

    def process_ends_by_image(self):
        return Counter(self.values("ImageFileName", PROCESS, 2))

    def process_rundown_images(self):
        return self.values("ImageFileName", PROCESS, 3)

    def manifest_process_starts_by_image(self):
        return Counter(self.values("ImageName", KERNEL_PROCESS, 1))

    def image_loads(self):
        files = self.values("FileName", IMAGE, 10)
        return {"events": len(files), "first_file": files[0]}

    def cpu_samples(self):
        threads = self.values("ThreadId", PERF_INFO, 46)
        return {"events": len(threads), "thread_id_zero": threads.count(0)}

    def gc(self):
        starts = self.select(CLR, 1)
        distinct = {(each["pid"], each["fields"]["Count"]): each["fields"] for each in starts}
        return {"start_events": len(starts), "collections": len(distinct),
                "processes": len({pid for pid, _ in distinct}),
                "by_generation": Counter(str(each["Depth"]) for each in distinct.values()),
                "by_reason": Counter(str(each["Reason"]) for each in distinct.values())}

    def gc_allocation_ticks(self):
        return self.total("AllocationAmount", CLR, 10)

    def runtime_suspensions(self):
        return self.durations(CLR, 9, [3], lambda record: (record["pid"], record["tid"]))[0]

    def http_responses_by_status(self):
        return Counter(map(str, self.values("HttpStatus", HTTP, 10, 12)))

    def http_requests_by_url(self):
        return Counter(self.values("Url", HTTP, 2))

    def http_request_duration(self):
        sums, more = self.durations(HTTP, 1, [10, 12],
                                    lambda record: number(record["fields"]["RequestId"]))
        return sums | more

    def tracelogging(self):
        wanted = {name.split("/")[0] for name in self.facts["tracelogging_events_by_name"]}
        return [(f"{record['provider']}/{record['name']}", record) for record in self.all
                if record["provider"] in wanted]

    def tracelogging_events_by_name(self):
        return Counter(name for name, _ in self.tracelogging())

    def tracelogging_first_event_fields(self):
        first = {name: record["fields"] for name, record in reversed(self.tracelogging())}
        return {name: as_raw(first[name], wanted)
                for name, wanted in self.facts["tracelogging_first_event_fields"].items()}

    def wpp_first_message(self):
        first = next(record for record in self.all if record["id"] is not None)
        return {"guid": first["provider_guid"], "number": first["id"], "pid": first["pid"],
                "tid": first["tid"], "utc": first["time"], "payload_hex": first["raw"]}

    def extended_items_by_type(self):
        """Types 11 and 12 show as names and fields, which other figures check."""
        shown = Counter({kind: count for kind, count in self.facts["extended_items_by_type"].items()
                         if kind in ("11", "12")})
        shown["1"] = sum("related" in record for record in self.all)
        shown["6"] = sum("stack" in record and record["id"] is not None for record in self.all)
        return +shown


def as_raw(value, like):
    """Our value as its input type, which is how the expected values give it."""
    if isinstance(value, dict):
        return {name: as_raw(each, like[name]) for name, each in value.items()}
    if isinstance(value, list):
        return [as_raw(*pair) for pair in zip(value, like, strict=True)]
    if isinstance(like, list):
        year, month, _, day, hour, minute, second, milli = like
        same = f"{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}0000Z"
        return like if value == same else value
    if isinstance(like, int) and isinstance(value, str):
        return ord(value) if len(value) == 1 else number(value)
    return value


# These two describe schemas in the trace, not the fields of its events.
ABOUT_SCHEMAS = {"eventsource_manifests", "embedded_event_schemas_by_provider"}


def test_real_trace(etwmeter, shared, trace, expected, trace_name):
    facts = expected(trace_name)
    ours = records(etwmeter, trace(trace_name), *manifest_flags(shared))

    assert Counter(record["provider_guid"] for record in ours) == facts["per_provider"]["counts"]
    for keys in {tuple(record) for record in ours}:
        assert list(keys[:len(KEYS)]) == KEYS and set(keys[len(KEYS):]) <= OPTIONAL_KEYS
    wanted = {each["name"]: each["value"] for each in facts["aggregates"]}
    figures = Figures(ours, wanted)
    for name in wanted.keys() - ABOUT_SCHEMAS:
        assert getattr(figures, name)() == wanted[name], name
    if trace_name in ("kernel-clr-compressed-win8", "kernel-clr-win7"):
        check_stacks(ours)


def walk_stacks(everything):
    """{(raw stamp, thread): frames}, from the StackWalk records alone. Going backwards, a key means
    its latest definition, and a kernel half goes on with its thread's latest user half."""
    keys, user_halves, halves = {}, {}, defaultdict(dict)
    for record in reversed(everything):
        fields, opcode = record["fields"], record["opcode"]
        if not record["provider_guid"].startswith(STACK_WALK):
            continue
        if opcode in (34, 35, 36):
            keys[fields["StackKey"]] = fields["Stack"]
            continue
        frames = fields["Stack"] if opcode == 32 else keys[fields["StackKey"]]
        thread = fields["StackThread"] or f"idle {record['cpu']}"
        own = halves[number(fields["EventTimeStamp"]), thread]
        in_kernel = [number(frame) >= 2**63 for frame in (frames[0], frames[-1])]
        if opcode == 38 or (opcode == 32 and not in_kernel[0]):
            own["user"] = user_halves[thread] = frames
        else:
            own["kernel"] = frames
            if opcode == 37 or in_kernel[-1]:
                own.setdefault("user", user_halves.get(thread, []))
    return {key: own.get("kernel", []) + own.get("user", []) for key, own in halves.items()}


def check_stacks(everything):
    wanted = walk_stacks(everything)
    ours = [record for record in everything if "stack" in record and record["id"] is None]
    assert len(ours) == len(wanted) > 5000

    # Both traces count at 10 MHz, so a raw stamp and a time differ by a constant.
    offset = ticks(ours[0]["time"]) - min(stamp for stamp, _ in wanted)
    by_stamp = defaultdict(dict)
    for (stamp, thread), frames in wanted.items():
        by_stamp[stamp][thread] = frames
    for record in ours:
        stacks = by_stamp[ticks(record["time"]) - offset]
        thread = record["fields"].get("ThreadId") if record["tid"] is None else record["tid"]
        assert record["stack"] == (stacks.popitem()[1] if thread is None
                                   else stacks.pop(thread or f"idle {record['cpu']}"))
