# Reading a mapped file faults too, so faults alone do not prove memory pressure. Soft faults are
# far too many, and stay off.
pack: memory
tier: always
help: Hard page faults, and how long threads wait for them.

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

tests:
  - name: the wait runs from the raw stamp, and the faulting thread is charged
    events:
      - {from: kernel/Process/3, ProcessId: 8, ImageFileName: App.exe}
      - {from: kernel/Thread/3, ProcessId: 8, TThreadId: 80}
      - {from: fault/32, $time: 12ms, $pid: 4, $tid: 40, InitialTime: 5ms, TThreadId: 80}
    expect:
      - windows_paging_fault_duration_seconds_sum 0.007
      - process_paging_faults_total{process_executable_name="app.exe"} 1
      - process_paging_faults_total{system_paging_fault_type="major"} 1

  - name: a fault that the soft fault group reports too counts once
    events:
      - {from: fault/14}
      - {from: fault/32, TThreadId: 80}
    expect:
      - process_paging_faults_total 1
      - process_paging_faults_total{process_executable_name="unknown"} 1
