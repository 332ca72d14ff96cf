# Classic kernel events about the session, the processors and the machine. docs/schemas.md has the
# format.

kernel/EventTrace:
  guid: 68fdd900-4a3e-11d1-84f4-0000f80464e3
  events:
    - ids: {0: Header}
      v2: BufferSize Version ProviderVersion NumberOfProcessors EndTime:time TimerResolution
        MaxFileSize LogFileMode:x32 BuffersWritten StartBuffers PointerSize EventsLost CPUSpeed
        LoggerName:ptr LogFileName:ptr TimeZoneInformation:bytes(176) BootTime:time PerfFreq:u64
        StartTime:time ReservedFlags BuffersLost SessionNameString:wstr LogFileNameString:wstr
    - ids: {5: Extension, 32: EndExtension}
      v2: GroupMask1:x32 GroupMask2:x32 GroupMask3:x32 GroupMask4:x32 GroupMask5:x32
        GroupMask6:x32 GroupMask7:x32 GroupMask8:x32 KernelEventVersion
    - ids: {8: RundownComplete}
      v2: ""
    - ids: {66: BuildInfo}
      v2: BuildString:str
    - ids: {64: DbgIdRSDS}
      v2: Guid:guid Age PdbName:str
    - ids: {80: PartitionInfo}
      v2: EventVersion:u16 Reserved:u16 PartitionType QpcOffsetFromRoot:i64 PartitionId:guid
        ParentId:guid

kernel/PerfInfo:
  guid: ce1dbfb4-137e-4da6-87b0-3f59aa102cbc
  keywords: 0x1000000
  parts:
    interval: Source NewInterval OldInterval
    routine: InitialTime:i64 Routine:ptr
    interrupt: $routine ReturnValue:u8 Vector:u16 Reserved:u8
  events:
    - ids: {46: SampledProfile}
      v2: InstructionPointer:ptr ThreadId Count:u16 Reserved:u16
    - ids: {47: PmcCounterProfile}
      keywords: 0
      v2: InstructionPointer:ptr ThreadId ProfileSource:u16 Reserved:u16
    - ids: {72: SetInterval, 73: CollectionStart, 74: CollectionEnd}
      v2: $interval
      v3: $interval SourceName:wstr
    - ids: {34: Mark}
      keywords: 0
      v0: Message:str
    - ids: {51: SysCallEnter}
      keywords: 0x80
      v2: SysCallAddress:ptr
    - ids: {52: SysCallExit}
      keywords: 0x80
      v2: SysCallNtStatus:x32
    - ids: {66: ThreadedDPC, 68: DPC, 69: TimerDPC}
      keywords: 0x20
      v2: $routine
    - ids: {67: ISR}
      keywords: 0x40
      v2: $interrupt
    - ids: {50: MessageSignaledISR}
      keywords: 0x40
      v2: $interrupt MessageNumber

kernel/StackWalk:
  guid: def2fe46-7bd6-4b80-bd94-f57fe20d0ce3
  parts:
    owner: EventTimeStamp:i64 StackProcess StackThread
  events:
    - ids: {32: Stack}
      v2: $owner Stack:ptr[*]
    - ids: {37: KernelStackKey, 38: UserStackKey}
      v2: $owner StackKey:ptr
    - ids: {34: KeyCreate, 35: KeyDelete, 36: KeyRundown}
      v2: StackKey:ptr Stack:ptr[*]

kernel/Object:
  guid: 89497f50-effe-4440-8cf2-ce6b1cdcaca7
  events:
    - ids: {32: CreateHandle, 33: CloseHandle}
      v2: Object:ptr Handle:x32 ObjectType:u16 ObjectName:wstr
    - ids: {34: DuplicateHandle}
      v2: Object:ptr SourceHandle:x32 TargetHandle:x32 TargetProcessId ObjectType:u16

kernel/DbgPrint:
  guid: 13976d09-a327-438c-950b-7f03192815c7
  events:
    - ids: {32: DebugPrint}
      keywords: 0x40000
      v2: Component Level Message:str

kernel/SystemConfig:
  guid: 01853a65-418f-4f36-aefc-dc0f1d2fd235
  parts:
    cpu: MHz NumberOfProcessors MemSize PageSize AllocationGranularity ComputerName:wstr(256)
      DomainName:wstr(134) HyperThreadingFlag:ptr
    service: ProcessId ServiceState SubProcessTag ServiceName:wstr DisplayName:wstr
      ProcessName:wstr
    class: ClassGuid:guid UpperFiltersCount LowerFiltersCount
    device: DeviceID:wstr DeviceDescription:wstr FriendlyName:wstr PdoName:wstr ServiceName:wstr
      UpperFilters:wstr[UpperFiltersCount] LowerFilters:wstr[LowerFiltersCount]
  events:
    - ids: {10: CPU}
      v2: $cpu
      v3: $cpu HighestUserAddress:ptr ProcessorArchitecture:u16 ProcessorLevel:u16
        ProcessorRevision:u16 PaeEnabled:u8 NxEnabled:u8 MemorySpeed
    - ids: {11: PhyDisk}
      v2: DiskNumber BytesPerSector SectorsPerTrack TracksPerCylinder Cylinders:u64 SCSIPort
        SCSIPath SCSITarget SCSILun Manufacturer:wstr(256) PartitionCount WriteCacheEnabled:u8
        Pad:u8 BootDriveLetter:wstr(3) Spare:wstr(2)
    - ids: {12: LogDisk}
      v2: StartOffset:u64 PartitionSize:u64 DiskNumber Size DriveType DriveLetterString:wstr(4)
        Pad1 PartitionNumber SectorsPerCluster BytesPerSector Pad2 NumberOfFreeClusters:i64
        TotalNumberOfClusters:i64 FileSystem:wstr(16) VolumeExt Pad3
    - ids: {13: NIC}
      v2: PhysicalAddr:x64 PhysicalAddrLen Ipv4Index Ipv6Index NICDescription:wstr
        IpAddresses:wstr DnsServerAddresses:wstr
    - ids: {14: Video}
      v2: MemorySize XResolution YResolution BitsPerPixel VRefresh ChipType:wstr(256)
        DACType:wstr(256) AdapterString:wstr(256) BiosString:wstr(256) DeviceId:wstr(256)
        StateFlags:x32
    - ids: {15: Services}
      v2: $service
      v3: $service LoadOrderGroup:wstr SvchostGroup:wstr
    - ids: {16: Power}
      v2: S1:u8 S2:u8 S3:u8 S4:u8 S5:u8 Pad1:u8 Pad2:u8 Pad3:u8
    - ids: {17: Network}
      v2: TcbTablePartitions MaxHashTableSize MaxUserPort TcpTimedWaitDelay
    - ids: {21: IRQ}
      v3: IRQAffinity:x64 IRQGroup:u16 Reserved:u16 IRQNum DeviceDescriptionLen
        DeviceDescription:wstr
    - ids: {22: PnP}
      v3: IDLength DescriptionLength FriendlyNameLength DeviceID:wstr DeviceDescription:wstr
        FriendlyName:wstr
      v4: $class $device
      v5: $class DevStatus:x32 DevProblem $device
    - ids: {25: Platform}
      v2: SystemManufacturer:wstr SystemProductName:wstr BiosDate:wstr BiosVersion:wstr
    - ids: {18: OpticalDisk}
      v2: DiskNumber:u16 BusType:u16 DeviceType:u16 MediaType:u16 StartingOffset:u64 Size:u64
        NumberOfFreeBlocks:u64 TotalNumberOfBlocks:u64 NextWritableAddress:u64 NumberOfSessions
        NumberOfTracks BytesPerSector DiscStatus:u16 LastSessionStatus:u16 DriveLetter:wstr
        FileSystemName:wstr DeviceName:str ManufacturerName:str
    - ids: {23: IDEChannel}
      v2: TargetId DeviceType DeviceTimingMode LocationInformationLen LocationInformation:wstr
    - ids: {24: NumaNode}
      v2: NodeCount NodeMap:bytes(16)[NodeCount]
    - ids: {26: ProcessorGroup}
      v2: GroupCount Affinity:ptr[GroupCount]
    - ids: {27: ProcessorNumber}
      v2: ProcessorCount ProcessorNumber[ProcessorCount]
    - ids: {28: DPI}
      v2: MachineDPI UserDPI
    - ids: {29: CodeIntegrity}
      v2: CodeIntegrityInfo:x32
    - ids: {30: MachineId}
      v2: MachineId:guid
    - ids: {33: DeviceFamily}
      v2: UAPInfo:x64 DeviceFamily DeviceForm
    - ids: {34: FlightIds}
      v2: UpdateId:wstr FlightIdList:wstr
    - ids: {35: Processors}
      v2: ProcessorIndex FeatureSet:x32 ProcessorSpeed ProcessorName:wstr(64)
        VendorIdentifier:wstr(16) ProcessorIdentifier:wstr(128)
    - ids: {36: Virtualization}
      v2: VbsEnabled:u8 HvciEnabled:u8 HyperVisorEnabled:u8 Reserved:u8
    - ids: {37: Boot}
      v2: BootFlags:x64 FirmwareType SecureBootEnabled:u8 SecureBootCapable:u8 Reserved:u16
