# Frameworks such as ndis.sys, storport.sys and wdf01000.sys take the blame for their clients, and
# the time of a deferred procedure call (DPC) includes the interrupts within it.
pack: interrupts
tier: diagnostic
help: Time in interrupt routines and DPCs, by driver and by processor.

providers:
  perf: kernel/PerfInfo
  image: kernel/Image

maps:
  kind: {50: isr, 67: isr, 66: threaded_dpc, 68: dpc, 69: timer_dpc}

tables:
  # Drivers that loaded before the session are known from its rundown (3) alone.
  driver:
    max: 2048
    put:
      from: image/3|10
      if: &in_kernel ImageBase >> 63 == 1 || (ProcessId ?? $pid) in [0, 4]
      key: ImageBase
      size: ImageSize
      set: {name: lower(basename(FileName))}
    delete: {from: image/2, if: *in_kernel, key: ImageBase}

# No metric has both the driver and the processor, whose product would be thousands of series.
metrics:
  - histogram: windows.interrupt.duration
    unit: s
    help: Time of each run of an interrupt routine or DPC.
    from: &routines perf/50|66-69
    value: &elapsed $time - stamp(InitialTime) # The event is written when the routine ends.
    buckets: [10us, 50us, 100us, 500us, 1ms, 10ms]
    labels:
      windows.interrupt.kind: kind[$id]
      windows.driver.name: driver[Routine].name ?? 'unknown'
    top: {windows.driver.name: 20}
    max: 200

  - counter: windows.interrupt.time
    unit: s
    help: Time that each processor spent in interrupt routines and DPCs.
    from: *routines
    value: *elapsed
    labels: {windows.interrupt.kind: "kind[$id]", cpu.logical_number: $cpu}
    max: 2048

tests:
  - name: the routine's address names a driver from the rundown
    events:
      - {from: image/3, ImageBase: 0xFFFFF80000010000, ImageSize: 0x1000, FileName: '\X\NDIS.sys'}
      - {from: perf/68, $time: 3ms, $cpu: 2, InitialTime: 1ms, Routine: 0xFFFFF80000010FFF}
      - {from: perf/67, $time: 5ms, $cpu: 2, InitialTime: 4ms, Routine: 0xFFFFF80000011000}
      - {from: perf/50, $time: 9ms, $cpu: 3, InitialTime: 5ms, Routine: 0xFFFFF80000010000}
    expect:
      - windows_interrupt_duration_seconds_sum{windows_driver_name="ndis.sys"} 0.006
      - windows_interrupt_duration_seconds_sum{windows_driver_name="unknown"} 0.001
      - windows_interrupt_time_seconds_total{cpu_logical_number="2"} 0.003
      - windows_interrupt_time_seconds_total{windows_interrupt_kind="isr"} 0.005

  - name: a driver that takes another's place takes the blame from then on
    events:
      - {from: image/10, ImageBase: 0xFFFFF80000010000, ImageSize: 0x1000, FileName: a.sys}
      - {from: perf/66, Routine: &routine 0xFFFFF80000010010}
      - {from: image/2, $time: 1s, ImageBase: 0xFFFFF80000010000}
      - {from: perf/69, $time: 2s, InitialTime: 2s, Routine: *routine}
      - {from: image/10, ProcessId: 4, ImageBase: 0xFFFFF80000000000, ImageSize: 0x20000,
         FileName: b.sys}
      - {from: perf/69, $time: 3s, InitialTime: 3s, Routine: *routine}
    expect:
      - windows_interrupt_duration_seconds_count{windows_driver_name="a.sys"} 1
      - windows_interrupt_duration_seconds_count{windows_driver_name="unknown"} 1
      - windows_interrupt_duration_seconds_count{windows_driver_name="b.sys"} 1
