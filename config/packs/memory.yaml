# Hard page faults. Reading a mapped file faults too, so they alone do not prove memory pressure.
pack: memory
tier: always

providers:
  fault: kernel/PageFault

metrics:
  - counter: process.paging.faults
    unit: "{fault}"
    help: Page faults that had to read from disk.
    from: fault/32
    labels:
      process.executable.name: proc[thread[TThreadId].pid].name ?? 'unknown'
      system.paging.fault.type: "'major'"
    top: {process.executable.name: 20}

  - histogram: windows.paging.fault.duration
    unit: s
    help: Time that a thread waited for a hard page fault.
    from: fault/32
    value: $time - stamp(InitialTime)
