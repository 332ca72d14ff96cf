# Classic records that merging adds to a trace. No session delivers them. docs/schemas.md has the
# format.

kernel/ImageID:
  guid: b3e675d7-2554-4f18-830b-2762732560de
  parts:
    image: ImageBase:ptr ProcessId
  events:
    - ids: {0: Info}
      v2: ImageBase:ptr ImageSize:ptr ProcessId TimeDateStamp OriginalFileName:wstr
    - ids: {32: None}
      v2: $image
    - ids: {36: DbgID_RSDS, 37: DbgID_ILRSDS}
      v2: $image GuidSig:guid Age PdbFileName:str
    - ids: {38: DbgPPDB}
      v2: $image TimeDateStamp MajorVersion:u16 MinorVersion:u16
    - ids: {40: DbgDeterm}
      v1: $image
    - ids: {64: FileVersion}
      v0: ImageSize TimeDateStamp OrigFileName:wstr FileDescription:wstr FileVersion:wstr
        BinFileVersion:wstr VerLanguage:wstr ProductName:wstr CompanyName:wstr ProductVersion:wstr
        FileId:wstr ProgramId:wstr

kernel/SysConfigEx:
  guid: 9b79ee91-b5fd-41c0-a243-4248e266e9d0
  events:
    - ids: {32: BuildInfo}
      v0: InstallDate:time BuildLab:wstr ProductName:wstr
    - ids: {33: SystemPaths}
      v0: SystemDirectory:wstr SystemWindowsDirectory:wstr
    - ids: {34: UnknownVolume}
      v0: NtPath:wstr
    - ids: {35: VolumeMapping}
      v0: NtPath:wstr DosPath:wstr
    - ids: {37: DeviceFamily}
      v0: UAPInfo:x64 DeviceFamily DeviceForm

kernel/EventMetadata:
  guid: bbccf6c1-6cd1-48c4-80ff-839482e37671
  events:
    - ids: {32: EventInfo}
      v0: ProviderGuid:guid EventGuid:guid Id:u16 Version:u8 Channel:u8 Level:u8 Opcode:u8 Task:u16
        Keyword:x64 DecodingSource Description:bytes(*)
    - ids: {33: EventMapInfo}
      v0: ProviderGuid:guid Description:bytes(*)

kernel/WinSat:
  guid: ed54dff8-c409-4cf6-bf83-05e1e61a09c4
  events:
    - ids: {33: WinSPR, 35: Metrics, 37: SystemConfig}
      v0: Reserved UncompressedSize CompressedXml:bytes(*)
