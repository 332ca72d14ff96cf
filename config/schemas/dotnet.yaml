# Events of the .NET runtime, both Framework and Core, that the dotnet pack and `profile` read,
# and collector events that .NET 6 added. docs/schemas.md has the format.

Microsoft-Windows-DotNETRuntime:
  guid: e13c0d23-ccbc-4e12-931b-d9cc2eee27e4
  level: 4
  keywords: 0x1
  parts:
    clr: ClrInstanceID:u16
    heap: GenerationSize0:u64 TotalPromotedSize0:u64 GenerationSize1:u64 TotalPromotedSize1:u64
      GenerationSize2:u64 TotalPromotedSize2:u64 GenerationSize3:u64 TotalPromotedSize3:u64
      FinalizationPromotedSize:u64 FinalizationPromotedCount:u64 PinnedObjectCount SinkBlockCount
      GCHandleCount
    method: MethodID:x64 ModuleID:x64 MethodStartAddress:x64 MethodSize MethodToken:x32
      MethodFlags MethodNamespace:wstr MethodName:wstr MethodSignature:wstr
  events:
    - ids: {1: GCStart}
      opcodes: [1]
      v0: Count Reason
      v1: Count Depth Reason Type $clr
      v2: Count Depth Reason Type $clr ClientSequenceNumber:u64
    - ids: {2: GCEnd}
      opcodes: [2]
      v0: Count Depth:u16
      v1: Count Depth $clr
    - ids: {3: GCRestartEEEnd}
      opcodes: [132]
      v0: ""
      v1: $clr
    - ids: {4: GCHeapStats}
      opcodes: [133]
      v0: $heap
      v1: $heap $clr
      v2: $heap $clr GenerationSize4:u64 TotalPromotedSize4:u64
    - ids: {9: GCSuspendEEBegin}
      opcodes: [10]
      v0: Reason:u16
      v1: Reason Count $clr
    - ids: {55: ThreadPoolWorkerThreadAdjustment}
      opcodes: [101]
      keywords: 0x10000
      v0: AverageThroughput:f64 NewWorkerThreadCount Reason $clr
    - ids: {80: ExceptionThrown, 81: ContentionStart}
      opcodes: [1, 1]
      keywords: 0
      v0: ""
    - ids: {80: ExceptionThrown}
      opcodes: [1]
      level: 2
      keywords: 0x8000 # Newer runtimes add 0x200000000.
      v1: ExceptionType:wstr ExceptionMessage:wstr ExceptionEIP:ptr ExceptionHRESULT
        ExceptionFlags:u16 $clr
    - ids: {81: ContentionStart}
      opcodes: [1]
      keywords: 0x4000
      v1: ContentionFlags:u8 $clr
      v2: ContentionFlags:u8 $clr LockID:ptr AssociatedObjectID:ptr LockOwnerThreadID:u64
    - ids: {91: ContentionStop}
      opcodes: [2]
      keywords: 0x4000
      v0: ContentionFlags:u8 $clr
      v1: ContentionFlags:u8 $clr DurationNs:f64
    - ids: {10: GCAllocationTick}
      opcodes: [11]
      level: 5
      v4: AllocationAmount AllocationKind $clr AllocationAmount64:u64 TypeID:ptr TypeName:wstr
        HeapIndex Address:ptr ObjectSize:u64
    - ids: {139: MethodDCStartVerbose, 140: MethodDCEndVerbose}
      opcodes: [39, 40]
      keywords: 0x30
      v0: $method
    - ids: {143: MethodLoadVerbose, 144: MethodUnloadVerbose}
      opcodes: [37, 38]
      keywords: 0x30
      v0: $method
      v1: $method ClrInstanceID:u16
      v2: $method ClrInstanceID:u16 ReJITID:x64
    - ids: {205: GCGlobalHeapHistory}
      opcodes: [205]
      v4: FinalYoungestDesired:u64 NumHeaps CondemnedGeneration Gen0ReductionCount Reason
        GlobalMechanisms $clr PauseMode MemoryPressure CondemnReasons0 CondemnReasons1 Count
        Values[Count]
    - ids: {208: GCLOHCompact}
      opcodes: [208]
      v0: $clr Count:u16 Values:bytes(32)[Count]
    - ids: {209: GCFitBucketInfo}
      opcodes: [209]
      level: 5
      v0: $clr BucketKind:u16 TotalSize:u64 Count:u16 Values:bytes(16)[Count]

Microsoft-Windows-DotNETRuntimeRundown:
  guid: a669021c-c450-4609-a035-5af59af4df18
  level: 4
  parts:
    method: MethodID:x64 ModuleID:x64 MethodStartAddress:x64 MethodSize MethodToken:x32
      MethodFlags MethodNamespace:wstr MethodName:wstr MethodSignature:wstr
  events:
    - ids: {10: GCSettingsRundown}
      opcodes: [10]
      v0: HardLimit:u64 LOHThreshold:u64 PhysicalMemoryConfig:u64 Gen0MinBudgetConfig:u64
        Gen0MaxBudgetConfig:u64 HighMemPercentConfig BitSettings:x32 ClrInstanceID:u16
    - ids: {143: MethodDCStartVerbose, 144: MethodDCEndVerbose}
      opcodes: [39, 40]
      keywords: 0x30
      v0: $method
      v1: $method ClrInstanceID:u16
      v2: $method ClrInstanceID:u16 ReJITID:x64
