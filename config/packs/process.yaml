# Process starts, crashes and lifetimes, and the tables through which other packs name a process.
# Command lines can hold secrets, and are never read.
pack: process
tier: always

# A trace may hold the manifest provider, the classic events or both. A live session has both: only
# the first knows when an older process began, and only the second lists threads.
providers:
  p: {name: Microsoft-Windows-Kernel-Process, rundown: true}
  kp: kernel/Process
  kt: kernel/Thread

tables:
  proc:
    max: 8192
    linger: 30s # Completions and late events still find a process that has exited.
    put:
      # p/15 and kp/3 list what ran when the session began.
      - from: p/1|15
        key: ProcessID
        set: {name: lower(basename(ImageName)), started: CreateTime}
      - from: kp/1|3
        key: ProcessId
        set: {name: lower(ImageFileName), started: "$id == 1 ? $time : null"}
    delete:
      - {from: p/2, key: ProcessID}
      - {from: kp/2, key: ProcessId}
  thread:
    max: 65536
    linger: 5s
    put: {from: kt/1|3, key: TThreadId, set: {pid: ProcessId}}
    delete: {from: kt/2, key: TThreadId}

metrics:
  - counter: windows.process.starts
    unit: "{process}"
    help: Processes that started.
    from: [p/1, kp/1]
    # Both reports come from one call in the kernel. A short window lets a reused id count again.
    once: &once {key: "ProcessID ?? ProcessId", within: 100ms}
    labels: &exe
      # Exit events carry a name too, but cut short in p/2; it serves when the start was missed.
      process.executable.name: >-
        proc[ProcessID ?? ProcessId].name ?? lower(ImageName ?? ImageFileName)
    top: &top {process.executable.name: 50}

  - counter: windows.process.crashes
    unit: "{process}"
    help: Processes whose exit code is an error status or exception, other than Ctrl-C.
    from: [p/2, kp/2]
    # Programs also exit with -1 and other small negative numbers, which start with 0xF.
    if: >-
      ((ExitCode ?? ExitStatus) >> 28) & 0xF in [0xC, 0xE] &&
      (ExitCode ?? ExitStatus) & 0xFFFFFFFF != 0xC000013A
    once: *once
    labels: *exe
    top: *top

  - histogram: windows.process.lifetime
    unit: s
    help: Time from start to exit, for the processes whose start is known.
    from: [p/2, kp/2]
    once: *once
    value: ExitTime - CreateTime ?? $time - proc[ProcessID ?? ProcessId].started
    buckets: [1s, 10s, 1m, 1h]
    labels: *exe
    top: *top
