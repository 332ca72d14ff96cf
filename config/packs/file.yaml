# A busy server logs tens of thousands of these events a second. Paths are NT paths, and leave the
# host only in the spans of slow operations. A file that was opened before the session has no name.
pack: file
tier: diagnostic
help: Latency and failures of file opens, reads and writes, and who does them.

params:
  slow: 100ms # An operation that takes this long is exported as a span, with its path.
  trace_rate: 10 # The most spans to export in a second.

providers:
  # The events also carry the keyword 0x20, which would turn on every kind of file operation.
  fs: {name: Microsoft-Windows-Kernel-File, any: 0x3D0}

maps:
  operation: {12: open, 15: read, 16: write}

tables:
  file_name:
    max: 32768
    put: {from: fs/10, key: FileKey, set: {path: FileName, extension: lower(ext(FileName))}}
    delete: {from: fs/11, key: FileKey}

spans:
  operation:
    key: Irp # Its address is reused at once, so a new start replaces an old one.
    timeout: 1m
    max: 16384
    start:
      from: fs/12|15|16
      set:
        kind: operation[$id]
        path: FileName ?? file_name[FileKey ?? null].path
        exe: &exe >-
          proc[$pid].name ?? proc[thread[IssuingThreadId ?? ThreadId].pid].name ?? 'unknown'
    # This ends every kind of operation, so many find no start.
    stop: {from: fs/24, set: {status: Status}}
    # Neither the end of a file nor a filter's refusal of the fast path is a failure.
    error: "nt_failed(status) && !(status in [0xC0000011, 0xC01C0004]) ? ntstatus(status) : null"
    trace:
      name: kind
      # Failures are not traced: most are routine searches for a file that is not there.
      if: $duration >= param.slow && $error != 'timeout'
      rate: param.trace_rate
      attributes: {file.path: path, process.executable.name: exe}

metrics:
  - histogram: windows.file.operation.duration
    unit: s
    help: Time that an open, read or write took, cache hits included.
    from: span/operation
    value: $duration
    buckets: [10us, 100us, 1ms, 10ms, 100ms, 1s, 10s]
    labels: {windows.file.operation: kind, error.type: $error}
    max: 100

  - counter: windows.file.io
    unit: By
    help: Bytes that programs asked to read or write, without paging.
    from: fs/15|16
    if: IOFlags & 2 == 0 # Paging repeats the bytes that went through the cache.
    value: IOSize
    labels:
      process.executable.name: *exe
      disk.io.direction: operation[$id]
      file.extension: file_name[FileKey].extension
    top: {process.executable.name: 20, file.extension: 20}

tests:
  - name: a reused request address pairs anew, and the ends of other operations are ignored
    events:
      - {from: fs/15, Irp: 1}
      - {from: fs/24, $time: 1ms, Irp: 1}
      - {from: fs/24, $time: 2ms, Irp: 1}
      - {from: fs/16, Irp: 1}
      - {from: fs/24, $time: 5ms, Irp: 1, Status: 0xC000007F}
    expect:
      - windows_file_operation_duration_seconds_sum{windows_file_operation="read"} 0.001
      - windows_file_operation_duration_seconds_sum{error_type="STATUS_DISK_FULL"} 0.003
      - etwmeter_rule_skipped_total{reason="unmatched"} 1

  - name: not found is counted but not traced, and the end of a file is no error
    events:
      - {from: fs/12, Irp: 1, FileName: '\X\a.dll'}
      - {from: fs/24, Irp: 1, Status: 0xC0000034}
      - {from: fs/15, Irp: 1}
      - {from: fs/24, Irp: 1, Status: 0xC0000011}
    expect:
      - windows_file_operation_duration_seconds_count{error_type="STATUS_OBJECT_NAME_NOT_FOUND"} 1
      - windows_file_operation_duration_seconds_count{error_type=""} 1
      - span:operation 0

  - name: a slow operation is traced with its path
    events:
      - {from: fs/10, FileKey: 7, FileName: db.mdf}
      - {from: fs/16, Irp: 1, FileKey: 7}
      - {from: fs/24, $time: 200ms, Irp: 1}
    expect:
      - span:operation{$name="write",file.path="db.mdf"} 1

  - name: either version names the thread, and a name lasts until it is deleted
    events:
      - {from: kernel/Process/3, ProcessId: 8, ImageFileName: db.exe}
      - {from: kernel/Thread/3, ProcessId: 8, TThreadId: 80}
      - {from: fs/10, FileKey: 7, FileName: '\X\db.MDF'}
      - {from: fs/15, $version: 0, $pid: 0xFFFFFFFF, ThreadId: 80, FileKey: 7, IOSize: 100}
      - {from: fs/15, $pid: 0xFFFFFFFF, IssuingThreadId: 80, FileKey: 7, IOSize: 20}
      - {from: fs/15, $pid: 8, FileKey: 7, IOSize: 4096, IOFlags: 0x43}
      - {from: fs/11, FileKey: 7}
      - {from: fs/16, $time: 1ms, $pid: 8, FileKey: 7, IOSize: 3}
    expect:
      - windows_file_io_bytes_total{process_executable_name="db.exe",file_extension="mdf"} 120
      - windows_file_io_bytes_total{disk_io_direction="write",file_extension=""} 3
