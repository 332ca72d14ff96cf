# The tables here also name processes for the other packs. An exit code is only a hint of a crash.
# Command lines can hold secrets, and are never read.
pack: process
tier: always
help: Process starts, crashes and lifetimes.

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
      process.executable.name: &name >-
        proc[ProcessID ?? ProcessId].name ?? lower(ImageName ?? ImageFileName)
    top: &top {process.executable.name: 50}

  - counter: windows.process.crashes
    unit: "{process}"
    help: Processes whose exit code is an error status or exception, other than Ctrl-C.
    from: [p/2, kp/2]
    # Programs also exit with -1 and other small negative numbers, which start with 0xF.
    if: &crashed >-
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
    max: 100

logs:
  - log: windows.process.crash
    help: A process crashed. The body names its exit status.
    from: [p/2, kp/2]
    if: *crashed
    once: *once
    severity: error
    body: ntstatus(ExitCode ?? ExitStatus)
    attributes:
      process.executable.name: *name
      process.pid: ProcessID ?? ProcessId

tests:
  - name: rundown names a process but is no start
    events:
      - {from: p/15, ProcessID: 8, ImageName: '\Device\X\App.exe'}
      - {from: kp/3, ProcessId: 12, ImageFileName: Old.exe}
      - {from: p/2, ProcessID: 8, CreateTime: -90s, ExitTime: 0s}
    expect:
      - windows_process_starts_total 0
      - windows_process_lifetime_seconds_sum{process_executable_name="app.exe"} 90

  - name: a start and a crash that both providers report count once
    events:
      - {from: kp/1, ProcessId: 8, ImageFileName: App.exe}
      - {from: p/1, ProcessID: 8, ImageName: '\Device\X\App.exe'}
      - {from: p/2, $time: 2s, ProcessID: 8, ExitTime: 2s, ExitCode: 0xC0000005}
      - {from: kp/2, ProcessId: 8, ExitStatus: 0xC0000005}
    expect:
      - windows_process_starts_total{process_executable_name="app.exe"} 1
      - windows_process_crashes_total{process_executable_name="app.exe"} 1
      - windows_process_lifetime_seconds_sum 2
      - log:windows.process.crash 1
      - log:windows.process.crash{$body="STATUS_ACCESS_VIOLATION",process.pid="8"} 1

  - name: a classic exit has a lifetime only if its start was seen
    events:
      - {from: kp/3, ProcessId: 8, ImageFileName: old.exe}
      - {from: kp/1, ProcessId: 12, ImageFileName: new.exe}
      - {from: kp/2, $time: 3s, ProcessId: 8}
      - {from: kp/2, ProcessId: 12}
    expect:
      - windows_process_lifetime_seconds_count 1
      - windows_process_lifetime_seconds_sum{process_executable_name="new.exe"} 3

  - name: the classic exit of an older process leaves its lifetime to the other provider
    events:
      - {from: kp/3, ProcessId: 8, ImageFileName: old.exe}
      - {from: kp/2, $time: 1s, ProcessId: 8}
      - {from: p/2, ProcessID: 8, CreateTime: -90s, ExitTime: 1s}
    expect: [windows_process_lifetime_seconds_sum 91]

  - name: the exit's shortened name serves only when the start was missed
    events:
      - {from: p/1, ProcessID: 8, ImageName: '\X\LongProgramName.exe'}
      - {from: p/2, ProcessID: 8, ImageName: LongProgramNam, ExitCode: 0xE0434352}
      - {from: p/2, ProcessID: 12, ImageName: Missed.exe, ExitCode: 0xC0000409}
    expect:
      - windows_process_crashes_total{process_executable_name="longprogramname.exe"} 1
      - windows_process_crashes_total{process_executable_name="missed.exe"} 1

  - name: the fields that version 3 inserts move nothing
    events:
      - {from: p/1, $version: 0, ProcessID: 8, ImageName: a.exe}
      - {from: p/1, $version: 3, ProcessID: 12, ProcessSequenceNumber: 99, ImageName: a.exe}
    expect:
      - windows_process_starts_total{process_executable_name="a.exe"} 2

  - name: failure codes and Ctrl-C are no crashes
    events:
      - {from: p/2, ProcessID: 8, ExitCode: 1}
      - {from: p/2, ProcessID: 12, ExitCode: 0xFFFFFFFF}
      - {from: p/2, ProcessID: 16, ExitCode: 0xC000013A}
      - {from: p/2, ProcessID: 20, ExitCode: 0x80070005}
    expect:
      - windows_process_lifetime_seconds_count 4
      - windows_process_crashes_total 0
      - log:windows.process.crash 0

  - name: a reused id is another process
    events:
      - {from: kp/1, ProcessId: 8, ImageFileName: a.exe}
      - {from: kp/2, $time: 200ms, ProcessId: 8}
      - {from: kp/1, $time: 400ms, ProcessId: 8, ImageFileName: b.exe}
      - {from: kp/2, $time: 600ms, ProcessId: 8, ExitStatus: 0xC0000005}
    expect:
      - windows_process_starts_total 2
      - windows_process_crashes_total{process_executable_name="b.exe"} 1
