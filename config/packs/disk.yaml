# Cached writes are charged to System, and disk numbers can change at a reboot.
pack: disk
tier: always
help: Latency of each disk, and who reads and writes.

params:
  totals: false # Also count each disk's bytes and operations, as host metrics collectors do.

providers:
  # The manifest provider has the same events, less the issuing thread.
  io: {name: kernel/DiskIo, fallback: manifest}
  manifest: Microsoft-Windows-Kernel-Disk

maps:
  operation: {10: read, 11: write, 14: flush}

metrics:
  - histogram: windows.disk.operation.duration
    unit: s
    help: Time from the issue of a disk operation to its completion, queueing included.
    from: [io/10|11|14, manifest/10|11|14]
    value: ticks(HighResResponseTime)
    labels:
      system.device: DiskNumber
      windows.disk.operation: operation[$id]
    max: 192 # 64 disks.

  - counter: process.disk.io
    unit: By
    help: Bytes read from and written to disks.
    from: io/10|11
    value: TransferSize
    labels:
      disk.io.direction: operation[$id]
      # Before Windows 8 the issuing thread is in the header.
      process.executable.name: proc[thread[IssuingThreadId ?? $tid].pid].name ?? 'unknown'
    top: {process.executable.name: 20}

  - counter: process.disk.io
    unit: By
    from: manifest/10|11
    value: TransferSize
    labels:
      disk.io.direction: operation[$id]
      # The header names whichever process the completion interrupted.
      process.executable.name: "'unknown'"

  - counter: system.disk.io
    unit: By
    help: Bytes transferred by each disk. Needs `totals`.
    from: &transfers [io/10|11, manifest/10|11]
    if: param.totals
    value: TransferSize
    labels: &disk {system.device: DiskNumber, disk.io.direction: "operation[$id]"}

  - counter: system.disk.operations
    unit: "{operation}"
    help: Reads and writes of each disk. Needs `totals`.
    from: *transfers
    if: param.totals
    labels: *disk

tests:
  - name: the response time is in ticks, and a flush has no size
    events:
      - {from: io/10, DiskNumber: 1, TransferSize: 512, HighResResponseTime: 20000}
      - {from: io/14, DiskNumber: 1, HighResResponseTime: 50000}
    expect:
      - windows_disk_operation_duration_seconds_sum{windows_disk_operation="read"} 0.002
      - windows_disk_operation_duration_seconds_sum{windows_disk_operation="flush"} 0.005
      - windows_disk_operation_duration_seconds_count{system_device="1"} 2
      - process_disk_io_bytes_total{process_executable_name="unknown"} 512
      - system_disk_io_bytes_total absent
      - system_disk_operations_total absent

  - name: the issuing thread is charged, not the one that the completion interrupted
    events:
      - {from: kernel/Process/3, ProcessId: 8, ImageFileName: db.exe}
      - {from: kernel/Process/3, ProcessId: 12, ImageFileName: bystander.exe}
      - {from: kernel/Thread/3, ProcessId: 8, TThreadId: 80}
      - {from: kernel/Thread/3, ProcessId: 12, TThreadId: 120}
      - {from: io/11, $pid: 12, $tid: 120, IssuingThreadId: 80, TransferSize: 4096}
      - {from: io/11, $version: 2, $tid: 80, TransferSize: 512}
    expect:
      - process_disk_io_bytes_total{process_executable_name="db.exe",disk_io_direction="write"} 4608

  - name: an operation that completes after its process has gone is still charged to it
    events:
      - {from: kernel/Process/3, ProcessId: 8, ImageFileName: db.exe}
      - {from: kernel/Thread/3, ProcessId: 8, TThreadId: 80}
      - {from: kernel/Thread/2, ProcessId: 8, TThreadId: 80}
      - {from: kernel/Process/2, ProcessId: 8}
      - {from: io/11, $time: 1s, IssuingThreadId: 80, TransferSize: 4096}
      - {from: io/11, $time: 10s, IssuingThreadId: 80, TransferSize: 512}
    expect:
      - process_disk_io_bytes_total{process_executable_name="db.exe"} 4096
      - process_disk_io_bytes_total{process_executable_name="unknown"} 512

  - name: an operation that both providers report counts once
    params: {totals: true}
    events:
      - {from: io/10, TransferSize: 512}
      - {from: manifest/10, TransferSize: 512}
    expect: &once
      - windows_disk_operation_duration_seconds_count 1
      - process_disk_io_bytes_total 512
      - system_disk_io_bytes_total{system_device="0",disk_io_direction="read"} 512
      - system_disk_operations_total 1

  - name: the same when the manifest provider comes first
    params: {totals: true}
    events:
      - {from: manifest/10, TransferSize: 512}
      - {from: io/10, TransferSize: 512}
    expect: *once
