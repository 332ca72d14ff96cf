# Every context switch is an event: from ten thousand to a million a second. Thread 0 is the idle
# thread of every processor, and is left out.
pack: sched
tier: diagnostic
help: How long threads wait for a processor, and the switches and exact CPU time of each program.

providers:
  kt: kernel/Thread

spans:
  # NewThreadWaitTime is not this wait, and counts only clock ticks.
  ready:
    max: 16384
    timeout: 1m
    start:
      - {from: kt/50, if: TThreadId != 0, key: TThreadId}
      # A preempted thread gets no event of its own. Should one of these states (ready, standby,
      # deferred ready) be a wait after all, the event that ends the wait replaces this start.
      - {from: kt/36, if: "OldThreadId != 0 && OldThreadState in [1, 3, 7]", key: OldThreadId}
    stop: {from: kt/36, if: NewThreadId != 0, key: NewThreadId}

  running:
    key: $cpu
    timeout: 24h
    start:
      from: kt/36
      if: NewThreadId != 0
      set: {tid: NewThreadId, exe: "proc[thread[NewThreadId].pid].name ?? 'unknown'"}
    stop: {from: kt/36, if: span.tid == OldThreadId}
    # Another thread leaves than came, so a switch is missing.
    drop: {from: kt/36, if: span.tid != null && span.tid != OldThreadId}

metrics:
  - histogram: windows.scheduler.ready.duration
    unit: s
    help: Time that a thread which could run waited for a processor.
    from: span/ready
    value: $duration

  - counter: process.context_switches
    unit: "{context_switch}"
    help: Times that a thread left a processor, to wait (voluntary) or preempted (involuntary).
    from: kt/36
    if: OldThreadId != 0
    labels:
      process.executable.name: proc[thread[OldThreadId].pid].name ?? 'unknown'
      process.context_switch.type: "OldThreadState in [1, 3, 7] ? 'involuntary' : 'voluntary'"
    top: &top {process.executable.name: 30}

  - counter: process.cpu.time
    unit: s
    help: Time on a processor, interrupts included, added when the thread leaves it.
    from: span/running
    value: $duration
    labels: {process.executable.name: exe}
    top: *top

tests:
  - name: a wait starts on one processor and ends on another
    events:
      - {from: kt/50, $cpu: 0, $tid: 120, TThreadId: 80}
      - {from: kt/36, $time: 3ms, $cpu: 1, NewThreadId: 80, NewThreadWaitTime: 999}
    expect: [windows_scheduler_ready_duration_seconds_sum 0.003]

  - name: a preempted thread waits from its switch, in every version
    events:
      - {from: kernel/Process/3, ProcessId: 8, ImageFileName: App.exe}
      - {from: kt/3, ProcessId: 8, TThreadId: 80}
      - {from: kt/36, $version: 2, NewThreadId: 80}
      - {from: kt/36, $time: 10ms, $version: 3, OldThreadId: 80, OldThreadState: 1, NewThreadId: 90}
      - {from: kt/36, $time: 12ms, $version: 4, OldThreadId: 90, OldThreadState: 5, NewThreadId: 80}
      - {from: kt/36, $time: 15ms, $version: 5, OldThreadId: 80, OldThreadState: 5}
    expect:
      - windows_scheduler_ready_duration_seconds_sum 0.002
      - process_cpu_time_seconds_total{process_executable_name="app.exe"} 0.013
      - process_cpu_time_seconds_total{process_executable_name="unknown"} 0.002
      - process_context_switches_total{process_context_switch_type="involuntary"} 1
      - process_context_switches_total{process_context_switch_type="voluntary"} 2

  - name: a thread that is readied after its switch waits only from then
    events:
      - {from: kt/36, OldThreadId: 80, OldThreadState: 7}
      - {from: kt/50, $time: 1s, TThreadId: 80}
      - {from: kt/36, $time: 1001ms, NewThreadId: 80}
    expect: [windows_scheduler_ready_duration_seconds_sum 0.001]

  - name: the idle threads neither wait nor work
    events:
      - {from: kt/36, $cpu: 0, OldThreadId: 0, OldThreadState: 1, NewThreadId: 80}
      - {from: kt/36, $time: 1ms, $cpu: 1, OldThreadId: 90, OldThreadState: 5, NewThreadId: 0}
      - {from: kt/36, $time: 9ms, $cpu: 1, OldThreadId: 0, OldThreadState: 1, NewThreadId: 90}
    expect:
      - windows_scheduler_ready_duration_seconds_count 0
      - process_cpu_time_seconds_total 0
      - process_context_switches_total 1

  - name: time across a missing switch is charged to nobody
    events:
      - {from: kt/36, NewThreadId: 80}
      - {from: kt/36, $time: 1s, OldThreadId: 90}
      - {from: kt/36, $time: 2s, OldThreadId: 80}
    expect: [process_cpu_time_seconds_total 0]

  - name: a switch that arrives before its ready event gives no wait
    events:
      - {from: kt/50, $time: 5ms, TThreadId: 80}
      - {from: kt/36, $time: 4ms, NewThreadId: 80}
    expect: [windows_scheduler_ready_duration_seconds_count 0]
