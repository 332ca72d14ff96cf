# Windows writes these events when a kernel session stops, so a live agent runs a brief second one
# at its start, and in a trace they come last. Descriptions can be localized, and are no labels.
pack: host
tier: always
help: Processors, memory, disks and volumes, as they were when the agent started.

providers:
  config: kernel/SystemConfig

tables:
  host_machine:
    max: 1
    put: {from: config/10, key: 0, set: {cpus: NumberOfProcessors, memory: MemSize * 1MiB}}
  host_disk:
    max: 256
    put: {from: config/11, key: DiskNumber, set: {disk: DiskNumber, model: Manufacturer}}
  host_volume:
    max: 256
    put:
      from: config/12
      key: [DiskNumber, DriveLetterString] # A volume can span disks.
      set: {disk: DiskNumber, letter: DriveLetterString, format: lower(FileSystem)}

metrics:
  - updown: system.cpu.logical.count
    unit: "{cpu}"
    help: Logical processors.
    from: rows/host_machine
    value: cpus

  - updown: system.memory.limit
    unit: By
    help: Physical memory.
    from: rows/host_machine
    value: memory

  - gauge: windows.disk.info
    help: 1 for each disk, to join with other metrics on its number.
    from: rows/host_disk
    value: 1
    labels: {system.device: disk, windows.disk.model: model}
    max: 256

  - gauge: windows.volume.info
    help: 1 for each volume and disk that holds a part of it.
    from: rows/host_volume
    value: 1
    labels:
      system.device: disk
      system.filesystem.mountpoint: letter
      system.filesystem.type: format
    max: 256

tests:
  - name: memory is reported in MiB, and a second report replaces the first
    events:
      - {from: config/10, $version: 2, NumberOfProcessors: 4, MemSize: 4096}
      - {from: config/10, $time: 1s, NumberOfProcessors: 8, MemSize: 16384}
    expect: [system_cpu_logical_count 8, system_memory_limit_bytes 17179869184]

  - name: fixed-width strings lose their padding, and the inventory outlasts idle hours
    events:
      - {from: config/11, DiskNumber: 1, Manufacturer: Virtual HD}
      - {from: config/11, DiskNumber: 1, Manufacturer: Virtual HD}
      - {from: config/12, DiskNumber: 1, DriveLetterString: "D:", FileSystem: NTFS}
      - {from: config/12, DiskNumber: 2, DriveLetterString: "D:", FileSystem: NTFS}
    until: 3h
    expect:
      - windows_disk_info{system_device="1",windows_disk_model="Virtual HD"} 1
      - windows_volume_info{system_filesystem_mountpoint="D:",system_filesystem_type="ntfs"} 2
      - windows_volume_info{system_device="1"} 1

  - name: without the events there is no figure, rather than a zero
    events: [{from: config/11}]
    expect: [system_cpu_logical_count absent, system_memory_limit_bytes absent]
