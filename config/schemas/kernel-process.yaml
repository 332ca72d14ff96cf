# Classic kernel events about processes, threads, images and memory. docs/schemas.md has the format.

kernel/Process:
  guid: 3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c
  keywords: 0x1
  parts:
    ids: UniqueProcessKey:ptr ProcessId ParentId SessionId ExitStatus
    names: UserSID:token ImageFileName:str CommandLine:wstr
    v4: $ids DirectoryTableBase:ptr Flags $names PackageFullName:wstr ApplicationId:wstr
  events:
    - ids: {1: Start, 2: End, 3: DCStart, 4: DCEnd, 39: Defunct}
      v2: $ids $names
      v3: $ids DirectoryTableBase:ptr $names
      v4: $v4
    - ids: {1: Start, 2: End, 3: DCStart, 4: DCEnd}
      v1: PageDirectoryBase:ptr ProcessId ParentId SessionId ExitStatus UserSID:token
        ImageFileName:str
    - ids: {39: Defunct}
      v5: $v4 ExitTime:time
    - ids: {11: Terminate}
      v2: ProcessId
    - ids: {32: PerfCtr, 33: PerfCtrRundown}
      keywords: 0x8
      v2: ProcessId PageFaultCount HandleCount Reserved PeakVirtualSize:ptr PeakWorkingSetSize:ptr
        PeakPagefileUsage:ptr QuotaPeakPagedPoolUsage:ptr QuotaPeakNonPagedPoolUsage:ptr
        VirtualSize:ptr WorkingSetSize:ptr PagefileUsage:ptr QuotaPagedPoolUsage:ptr
        QuotaNonPagedPoolUsage:ptr PrivatePageCount:ptr

kernel/Thread:
  guid: 3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c
  keywords: 0x2
  parts:
    stacks: ProcessId TThreadId StackBase:ptr StackLimit:ptr UserStackBase:ptr UserStackLimit:ptr
    start: Win32StartAddr:ptr TebBase:ptr SubProcessTag
    priorities: BasePriority:u8 PagePriority:u8 IoPriority:u8 ThreadFlags:u8
    switch: NewThreadId OldThreadId NewThreadPriority:i8 OldThreadPriority:i8 PreviousCState:u8
      SpareByte:i8 OldThreadWaitReason:i8
    state: OldThreadState:i8 OldThreadWaitIdealProcessor:i8 NewThreadWaitTime Reserved
  events:
    - ids: {1: Start, 2: End, 3: DCStart, 4: DCEnd}
      v2: $stacks StartAddr:ptr $start
      v3: $stacks Affinity:ptr $start $priorities ThreadName:wstr?
      v4: $stacks Affinity:ptr $start $priorities ThreadName:wstr
    - ids: {72: SetName}
      v2: ProcessId ThreadId ThreadName:wstr
    - ids: {36: CSwitch}
      keywords: 0x10
      v2: $switch OldThreadWaitMode:i8 $state
      v3-5: $switch ThreadFlags:i8 $state
    - ids: {50: ReadyThread}
      keywords: 0x800
      v2: TThreadId AdjustReason:i8 AdjustIncrement:i8 Flag:u8 Reserved:u8

kernel/Image:
  guid: 2cb15d1d-5fc1-11d2-abe1-00a0c911f518
  keywords: 0x4
  parts:
    image: ImageBase:ptr ImageSize:ptr ProcessId ImageChecksum TimeDateStamp
    file: DefaultBase:ptr Reserved1 Reserved2 Reserved3 Reserved4 FileName:wstr
  events:
    - ids: {10: Load, 2: Unload, 3: DCStart, 4: DCEnd}
      v0: ImageBase:ptr ImageSize FileName:wstr
      v1: ImageBase:ptr ImageSize:ptr ProcessId FileName:wstr
      v2: $image Reserved0 $file
      v3: $image SignatureLevel:u8 SignatureType:u8 Reserved0:u16 $file
    - ids: {33: KernelBase}
      v2: ImageBase:ptr
    - ids: {34: HypercallPage}
      v2: HypercallPageVa:ptr

kernel/PageFault:
  guid: 3d6fa8d3-fe05-11d0-9dda-00c04fd7ba7c
  parts:
    region: BaseAddress:ptr RegionSize:ptr ProcessId Flags
  events:
    - ids: {10: TransitionFault, 11: DemandZeroFault, 12: CopyOnWrite, 13: GuardPageFault,
            14: HardPageFault, 15: AccessViolation}
      keywords: 0x1000
      v2: VirtualAddress:ptr ProgramCounter:ptr
    - ids: {32: HardFault}
      keywords: 0x2000
      v2: InitialTime:i64 ReadOffset:u64 VirtualAddress:ptr FileObject:ptr TThreadId ByteCount
    - ids: {98: VirtualAlloc, 99: VirtualFree}
      keywords: 0x4000
      v2: $region
    - ids: {128: VirtualAllocDCStart, 129: VirtualAllocDCEnd}
      keywords: 0x4000
      v2: $region CommitSizeInBytes:ptr
