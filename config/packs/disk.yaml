# Latency of each disk, and who reads and writes. Cached writes are charged to System.
pack: disk
tier: always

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
