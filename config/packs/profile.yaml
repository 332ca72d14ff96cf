# Sampling needs SeSystemProfilePrivilege. Its interval, 1 ms by default, holds for the whole
# machine, and etwmeter never sets it. Code that was compiled at run time has no module.
pack: profile
tier: diagnostic
help: CPU samples by program and module.

providers:
  perf: kernel/PerfInfo
  image: kernel/Image

tables:
  # Drivers are in the table `driver` of the interrupts pack.
  module:
    max: 65536
    put:
      from: image/3|10
      if: &in_process ImageBase >> 63 == 0
      key: &key ["ProcessId ?? $pid", ImageBase]
      size: ImageSize
      set: {name: lower(basename(FileName))}
    delete: {from: image/2, if: *in_process, key: *key}

metrics:
  - counter: windows.cpu.samples
    unit: "{sample}"
    help: Samples of what the processors ran. An idle processor may give none.
    from: perf/46
    value: Count
    labels:
      process.executable.name: >-
        ThreadId == 0 ? 'idle' : proc[thread[ThreadId].pid].name ?? 'unknown'
      windows.module.name: >-
        driver[InstructionPointer].name ??
        module[thread[ThreadId].pid, InstructionPointer].name ?? 'unknown'
      # The low bits of Reserved say that a DPC or an interrupt routine had the processor.
      cpu.mode: >-
        Reserved & 3 != 0 ? 'interrupt' :
        ThreadId == 0 ? 'idle' :
        InstructionPointer >> 63 == 1 || driver[InstructionPointer].name != null ? 'system' : 'user'
    top: {process.executable.name: 20, windows.module.name: 40}

tests:
  - name: one address is another module in each process, and a driver in all
    events:
      - {from: kernel/Process/3, ProcessId: 8, ImageFileName: a.exe}
      - {from: kernel/Thread/3, ProcessId: 8, TThreadId: 80}
      - {from: kernel/Thread/3, ProcessId: 12, TThreadId: 120}
      - {from: image/3, ProcessId: 8, ImageBase: 0x10000, ImageSize: 0x1000, FileName: '\A.dll'}
      - {from: image/10, ProcessId: 12, ImageBase: 0x10000, ImageSize: 0x1000, FileName: '\B.dll'}
      - {from: image/3, ImageBase: 0xFFFFF80000000000, ImageSize: 0x1000, FileName: '\av.sys'}
      - {from: perf/46, $pid: 12, $tid: 120, ThreadId: 80, InstructionPointer: 0x10010, Count: 1}
      - {from: perf/46, ThreadId: 120, InstructionPointer: 0x10010, Count: 2}
      - {from: perf/46, ThreadId: 80, InstructionPointer: 0xFFFFF80000000010, Count: 4}
    expect:
      - windows_cpu_samples_total{process_executable_name="a.exe",windows_module_name="a.dll"} 1
      - windows_cpu_samples_total{windows_module_name="b.dll",cpu_mode="user"} 2
      - windows_cpu_samples_total{windows_module_name="av.sys",cpu_mode="system"} 4

  - name: compiled code and unloaded libraries have no module
    events:
      - {from: kernel/Thread/3, ProcessId: 8, TThreadId: 80}
      - {from: image/10, ProcessId: 8, ImageBase: 0x10000, ImageSize: 0x1000, FileName: a.dll}
      - {from: perf/46, ThreadId: 80, InstructionPointer: 0x50000, Count: 1}
      - {from: image/2, $time: 1s, ProcessId: 8, ImageBase: 0x10000}
      - {from: perf/46, $time: 2s, ThreadId: 80, InstructionPointer: 0x10010, Count: 1}
    expect:
      - windows_cpu_samples_total{windows_module_name="unknown",cpu_mode="user"} 2

  - name: the idle thread is idle unless a DPC runs on it
    events:
      - {from: perf/46, ThreadId: 0, InstructionPointer: 0xFFFFF80000000010, Count: 1}
      - {from: perf/46, ThreadId: 0, InstructionPointer: 0xFFFFF80000000010, Count: 2, Reserved: 1}
    expect:
      - windows_cpu_samples_total{process_executable_name="idle",cpu_mode="idle"} 1
      - windows_cpu_samples_total{cpu_mode="interrupt"} 2
