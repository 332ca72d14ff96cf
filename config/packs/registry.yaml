# The events seldom name their key, so there is no label for it. Values are never read.
pack: registry
tier: diagnostic
help: Registry operations of each program.

params:
  reads: false # Count opens and queries too, which can be a hundred times as many.

providers:
  reg: Microsoft-Windows-Kernel-Registry

maps:
  operation:
    {1: create_key, 2: open_key, 3: delete_key, 5: set_value, 6: delete_value, 7: query_value}

metrics:
  - counter: windows.registry.operations
    unit: "{operation}"
    help: Registry writes, and with `reads` also opens and queries. Not found is routine.
    from: reg/1|3|5|6
    labels: &labels
      process.executable.name: proc[$pid].name ?? 'unknown'
      windows.registry.operation: operation[$id]
      # Too small a buffer is how a program asks for a value's size.
      error.type: "nt_failed(Status) && Status != 0xC0000023 ? ntstatus(Status) : null"
    top: {process.executable.name: 20}

  - counter: windows.registry.operations
    unit: "{operation}"
    from: reg/2|7
    if: param.reads
    labels: *labels

tests:
  - name: writes count without a key's name, and reads do not
    events:
      - {from: kernel/Process/3, ProcessId: 8, ImageFileName: App.exe}
      - {from: reg/1, $pid: 8, Status: 0xC0000022}
      - {from: reg/5, $pid: 8, ValueName: Password, CapturedData: "0102"}
      - {from: reg/3, $pid: 8}
      - {from: reg/6, $pid: 8}
      - {from: reg/2, $pid: 8}
      - {from: reg/7, $pid: 8}
    expect:
      - windows_registry_operations_total{process_executable_name="app.exe"} 4
      - windows_registry_operations_total{windows_registry_operation="set_value"} 1
      - windows_registry_operations_total{error_type="STATUS_ACCESS_DENIED"} 1

  - name: not found has its own series, and a question for a size is no error
    params: {reads: true}
    events:
      - {from: reg/2, Status: 0xC0000034}
      - {from: reg/7, Status: 0xC0000023}
      - {from: reg/7, Status: 0x80000005}
    expect:
      - windows_registry_operations_total{error_type="STATUS_OBJECT_NAME_NOT_FOUND"} 1
      - windows_registry_operations_total{windows_registry_operation="query_value",error_type=""} 2
