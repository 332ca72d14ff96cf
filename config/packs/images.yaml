# Paths are NT paths, such as \Device\HarddiskVolume3\Windows\System32\ntdll.dll. They can hold user
# names, so only those of drivers and of watched files leave the host.
pack: images
tier: role
help: Loads of programs, libraries and drivers.

params:
  watch: [] # Log each load whose path matches one of these patterns, such as '*\temp\*'.

providers:
  p: {name: Microsoft-Windows-Kernel-Process, fallback: classic}
  classic: kernel/Image

metrics:
  - counter: windows.image.loads
    unit: "{load}"
    help: Images that were mapped into a process, or as drivers into the system.
    from: &loads [p/5, classic/10]
    labels:
      # The oldest classic event names its process only in the header.
      process.executable.name: &exe >-
        (ProcessID ?? ProcessId ?? $pid) in [0, 4] ? 'system' :
        proc[ProcessID ?? ProcessId ?? $pid].name ?? 'unknown'
    top: {process.executable.name: 20}

logs:
  - log: windows.driver.load
    help: A driver was loaded. The body is its path.
    from: *loads
    # The address tells on 64-bit Windows, whichever process is named. System also maps ntdll.dll.
    if: >-
      ImageBase >> 63 == 1 ||
      (ProcessID ?? ProcessId ?? $pid) in [0, 4] && glob(ImageName ?? FileName, '*.sys')
    severity: info
    body: &path ImageName ?? FileName
    attributes: {file.path: *path}
    rate: 100 # Drivers load in bursts.

  - log: windows.image.load
    help: A file that matches `watch` was loaded. The body is its path.
    from: *loads
    if: glob(ImageName ?? FileName, param.watch)
    severity: info
    body: *path
    attributes:
      file.path: *path
      process.executable.name: *exe
      process.pid: ProcessID ?? ProcessId ?? $pid

tests:
  - name: a load that both providers report counts once, and rundown and unloads not at all
    events:
      - {from: kernel/Process/3, ProcessId: 8, ImageFileName: App.exe}
      - {from: classic/3, ProcessId: 8, FileName: '\a.dll'}
      - {from: classic/10, $pid: 12, ProcessId: 8, FileName: '\b.dll'}
      - {from: p/5, ProcessID: 8, ImageName: '\b.dll'}
      - {from: p/6, ProcessID: 8, ImageName: '\b.dll'}
    expect:
      - windows_image_loads_total 1
      - windows_image_loads_total{process_executable_name="app.exe"} 1
      - log:windows.image.load 0

  - name: a driver is logged under any process id, and System's library is not
    events:
      - {from: p/5, ProcessID: 0, ImageBase: 0xFFFFF80000000000, ImageName: '\a.sys'}
      - {from: p/5, ProcessID: 8, ImageBase: 0xFFFFF96000000000, ImageName: '\cdd.dll'}
      - {from: p/5, $pointer_size: 4, ProcessID: 4, ImageBase: 0x82000000, ImageName: '\b.SYS'}
      - {from: p/5, ProcessID: 4, ImageBase: 0x7FF800000000, ImageName: '\ntdll.dll'}
    expect:
      - log:windows.driver.load 3
      - log:windows.driver.load{file.path="\\ntdll.dll"} 0
      - windows_image_loads_total{process_executable_name="system"} 3

  - name: a watched path is logged, in any case
    params: {watch: ['*\temp\*', '*.tmp']}
    events:
      - {from: p/5, ProcessID: 8, ImageName: '\Device\X\Temp\a.dll'}
      - {from: p/5, ProcessID: 12, ImageName: '\Device\X\Windows\b.dll'}
    expect: [log:windows.image.load 1, 'log:windows.image.load{process.pid="8"} 1']
