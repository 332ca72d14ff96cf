# .NET Framework and .NET share this provider. Exception messages are private and localized, and are
# never read.
pack: dotnet
tier: role
help: Garbage collection, exceptions, lock contention and thread pool starvation in .NET.

providers:
  # GC, contention, exceptions and the thread pool. Level 5 would add an event for each 100 KB
  # allocated, and the keyword 0x800000 would force a collection.
  clr: {name: Microsoft-Windows-DotNETRuntime, level: 4, any: 0x1C001}
  p: Microsoft-Windows-Kernel-Process
  kp: kernel/Process

maps:
  generation: {0: gen0, 1: gen1, 2: gen2}

tables:
  # Kept by process, so that workers of one name add up and an exit takes its share away.
  dotnet_heap:
    put:
      from: clr/4
      key: $pid
      set:
        exe: &exe proc[$pid].name ?? 'unknown'
        gen0: GenerationSize0
        gen1: GenerationSize1
        gen2: GenerationSize2
        loh: GenerationSize3
        poh: GenerationSize4 ?? null
    delete:
      - {from: p/2, key: ProcessID}
      - {from: kp/2, key: ProcessId}

spans:
  # From the suspension of managed threads to their restart. A background collection runs for
  # longer than its pauses.
  suspension:
    key: [$pid, "ClrInstanceID ?? 0"]
    timeout: 10m
    start: {from: clr/9, set: {for_gc: "Reason in [1, 6]", exe: *exe}}
    stop: {from: clr/3}

metrics:
  - counter: dotnet.gc.collections
    unit: "{collection}"
    help: Garbage collections, by the oldest generation collected.
    from: clr/1
    # Some runtimes log each start in two versions.
    once: {key: [$pid, Count, "ClrInstanceID ?? 0"]}
    labels:
      process.executable.name: *exe
      dotnet.gc.heap.generation: generation[Depth ?? null]
    top: &top {process.executable.name: 50}

  - counter: dotnet.gc.pause.time
    unit: s
    help: Time for which managed threads were paused for garbage collection.
    from: span/suspension
    if: for_gc
    value: $duration
    labels: {process.executable.name: exe}
    top: *top

  - histogram: windows.dotnet.gc.pause.duration
    unit: s
    help: Length of each pause for garbage collection.
    from: span/suspension
    if: for_gc
    value: $duration
    buckets: [1ms, 5ms, 25ms, 100ms, 500ms, 2.5s]
    labels: {process.executable.name: exe}
    top: *top
    max: 100

  - updown: dotnet.gc.last_collection.heap.size
    unit: By
    help: Size of the managed heap after the latest collection.
    from: rows/dotnet_heap
    value: gen0
    labels: {process.executable.name: exe, dotnet.gc.heap.generation: "'gen0'"}
    top: *top
  - {updown: dotnet.gc.last_collection.heap.size, unit: By, from: rows/dotnet_heap, value: gen1,
     labels: {process.executable.name: exe, dotnet.gc.heap.generation: "'gen1'"}}
  - {updown: dotnet.gc.last_collection.heap.size, unit: By, from: rows/dotnet_heap, value: gen2,
     labels: {process.executable.name: exe, dotnet.gc.heap.generation: "'gen2'"}}
  - {updown: dotnet.gc.last_collection.heap.size, unit: By, from: rows/dotnet_heap, value: loh,
     labels: {process.executable.name: exe, dotnet.gc.heap.generation: "'loh'"}}
  - {updown: dotnet.gc.last_collection.heap.size, unit: By, from: rows/dotnet_heap, value: poh,
     labels: {process.executable.name: exe, dotnet.gc.heap.generation: "'poh'"}}

  - counter: dotnet.exceptions
    unit: "{exception}"
    help: Exceptions thrown, caught ones included.
    from: clr/80
    labels:
      process.executable.name: *exe
      error.type: ExceptionType ?? '_OTHER'
    top: {process.executable.name: 50, error.type: 20}

  - counter: dotnet.monitor.lock_contentions
    unit: "{contention}"
    help: Times that a thread had to wait for a monitor lock.
    from: clr/81
    if: (ContentionFlags ?? 0) == 0 # 1 is a lock of the runtime's own.
    labels: {process.executable.name: *exe}
    top: *top

  - counter: windows.dotnet.thread_pool.starvations
    unit: "{starvation}"
    help: Times that the thread pool added a thread because its work had stalled.
    from: clr/55
    if: Reason == 6
    labels: {process.executable.name: *exe}
    top: *top

tests:
  - name: a start in two versions is one collection, but two starts 2 us apart are two
    events:
      - {from: clr/1, $version: 1, $pid: 8, Count: 1, Depth: 0}
      - {from: clr/1, $version: 2, $pid: 8, Count: 1, Depth: 0}
      - {from: clr/1, $time: 2us, $pid: 8, Count: 2, Depth: 2}
      - {from: clr/1, $pid: 12, Count: 2, Depth: 2}
    expect:
      - dotnet_gc_collections_total{dotnet_gc_heap_generation="gen0"} 1
      - dotnet_gc_collections_total{dotnet_gc_heap_generation="gen2"} 2

  - name: only suspensions for the collector are pauses, however long the collection runs
    events:
      - {from: clr/9, $pid: 8, Reason: 1}
      - {from: clr/1, $pid: 8, Count: 1, Depth: 2, Type: 1}
      - {from: clr/3, $time: 2ms, $pid: 8}
      - {from: clr/9, $time: 100ms, $pid: 8, Reason: 6}
      - {from: clr/3, $time: 103ms, $pid: 8}
      - {from: clr/2, $time: 200ms, $pid: 8, Count: 1}
      - {from: clr/9, $pid: 8, Reason: 5}
      - {from: clr/3, $time: 900ms, $pid: 8}
    expect:
      - windows_dotnet_gc_pause_duration_seconds_count 2
      - dotnet_gc_pause_time_seconds_total 0.005

  - name: two runtimes in one process pause separately
    events:
      - {from: clr/9, $pid: 8, Reason: 1, ClrInstanceID: 1}
      - {from: clr/9, $time: 1ms, $pid: 8, Reason: 1, ClrInstanceID: 2}
      - {from: clr/3, $time: 4ms, $pid: 8, ClrInstanceID: 1}
    expect: [dotnet_gc_pause_time_seconds_total 0.004]

  - name: heaps of one name add up, until a process exits
    events:
      - {from: kp/3, ProcessId: 8, ImageFileName: w3wp.exe}
      - {from: kp/3, ProcessId: 12, ImageFileName: w3wp.exe}
      - {from: clr/4, $pid: 8, GenerationSize2: 1}
      - {from: clr/4, $pid: 8, GenerationSize2: 100, GenerationSize4: 7}
      - {from: clr/4, $version: 1, $pid: 12, GenerationSize2: 20}
      - {from: clr/4, $pid: 16, GenerationSize2: 5000}
      - {from: p/2, ProcessID: 16}
    expect:
      - dotnet_gc_last_collection_heap_size_bytes{dotnet_gc_heap_generation="gen2"} 120
      - dotnet_gc_last_collection_heap_size_bytes{process_executable_name="w3wp.exe"} 127

  - name: exceptions count by type, contention only on monitors, adjustments only for starvation
    events:
      - {from: clr/80, ExceptionType: System.IO.IOException, ExceptionMessage: private}
      - {from: clr/81, ContentionFlags: 0}
      - {from: clr/81, ContentionFlags: 1}
      - {from: clr/55, Reason: 6}
      - {from: clr/55, Reason: 3}
    expect:
      - dotnet_exceptions_total{error_type="System.IO.IOException"} 1
      - dotnet_monitor_lock_contentions_total 1
      - windows_dotnet_thread_pool_starvations_total 1
