# Classic kernel events about disks, files, the network, the registry and messages between
# processes. docs/schemas.md has the format.

kernel/DiskIo:
  guid: 3d6fa8d4-fe05-11d0-9dda-00c04fd7ba7c
  keywords: 0x100
  parts:
    transfer: DiskNumber IrpFlags:x32 TransferSize Reserved ByteOffset:u64 FileObject:ptr Irp:ptr
      HighResResponseTime:u64
    flush: DiskNumber IrpFlags:x32 HighResResponseTime:u64 Irp:ptr
  events:
    - ids: {10: Read, 11: Write}
      v2: $transfer
      v3: $transfer IssuingThreadId
    - ids: {14: FlushBuffers}
      v2: $flush
      v3: $flush IssuingThreadId
    - ids: {12: ReadInit, 13: WriteInit, 15: FlushInit}
      keywords: 0x400
      v2: Irp:ptr
      v3: Irp:ptr IssuingThreadId
    - ids: {55: OpticalRead, 56: OpticalWrite}
      v3: $transfer IssuingThreadId
    - ids: {57: OpticalFlushBuffers}
      v3: $flush IssuingThreadId
    - ids: {58: OpticalReadInit, 59: OpticalWriteInit, 60: OpticalFlushInit}
      keywords: 0x400
      v3: Irp:ptr IssuingThreadId
    - ids: {34: DriverMajorFunctionCall}
      keywords: 0x800000
      v2: MajorFunction MinorFunction RoutineAddr:ptr FileObject:ptr Irp:ptr UniqMatchId
    - ids: {35: DriverMajorFunctionReturn, 53: DriverCompleteRequestReturn}
      keywords: 0x800000
      v2: Irp:ptr UniqMatchId
    - ids: {37: DriverCompletionRoutine}
      keywords: 0x800000
      v2: Routine:ptr IrpPtr:ptr UniqMatchId
    - ids: {52: DriverCompleteRequest}
      keywords: 0x800000
      v2: RoutineAddr:ptr Irp:ptr UniqMatchId

kernel/SplitIo:
  guid: d837ca92-12b9-44a5-ad6a-3a65b3578aa8
  events:
    - ids: {32: VolMgr}
      keywords: 0x200000
      v2: ParentIrp:ptr ChildIrp:ptr

kernel/FileIo:
  guid: 90cbdc39-4a3e-11d1-84f4-0000f80464e3
  keywords: 0x4000000
  parts:
    old: IrpPtr:ptr TTID:ptr FileObject:ptr FileKey:ptr
    new: IrpPtr:ptr FileObject:ptr FileKey:ptr
    open: CreateOptions:x32 FileAttributes:x32 ShareAccess OpenPath:wstr
    folder: Length InfoClass FileIndex FileName:wstr
    view: ViewBase:ptr FileObject:ptr MiscInfo:x64 ViewSize:ptr
  events:
    # Here and in the mapping events, FileObject holds what the requests call FileKey.
    - ids: {0: Name, 32: FileCreate, 35: FileDelete, 36: FileRundown}
      keywords: 0x200
      v2-3: FileObject:ptr FileName:wstr
    - ids: {37: MapFile, 38: UnmapFile, 39: MapFileDCStart, 40: MapFileDCEnd}
      keywords: 0x8000
      v2: $view ProcessId
      v3: $view ByteOffset:u64 ProcessId
    - ids: {64: Create}
      v2: IrpPtr:ptr TTID:ptr FileObject:ptr $open
      v3: IrpPtr:ptr FileObject:ptr TTID $open
    - ids: {65: Cleanup, 66: Close, 73: Flush}
      v2: $old
      v3: $new TTID
    - ids: {67: Read, 68: Write}
      v2: Offset:u64 $old IoSize IoFlags:x32
      v3: Offset:u64 $new TTID IoSize IoFlags:x32
    - ids: {69: SetInfo, 70: Delete, 71: Rename, 74: QueryInfo, 75: FSControl}
      v2: $old ExtraInfo:ptr InfoClass
      v3: $new ExtraInfo:ptr TTID InfoClass
    - ids: {79: DeletePath, 80: RenamePath, 81: SetLinkPath}
      v3: $new ExtraInfo:ptr TTID InfoClass FileName:wstr
    - ids: {72: DirEnum, 77: DirNotify}
      v2: $old $folder
      v3: $new TTID $folder
    - ids: {76: OperationEnd}
      keywords: 0x2000000
      v2-3: IrpPtr:ptr ExtraInfo:ptr NtStatus:x32

kernel/TcpIp:
  guid: 9a280ac0-c8e0-11d1-84e2-00c04fb998a2
  keywords: 0x10000
  parts: &network
    ip4: PID size daddr:ipv4 saddr:ipv4 dport:port sport:port
    ip6: PID size daddr:ipv6 saddr:ipv6 dport:port sport:port
    options: mss:u16 sackopt:u16 tsopt:u16 wsopt:u16 rcvwin rcvwinscale:i16 sndwinscale:i16
    # The MOF class says that connid has 32 bits, but the kernel writes a pointer.
    tail: seqnum connid:ptr
  events:
    - ids: {10: SendIPV4}
      v2: $ip4 startime endtime $tail
    - ids: {26: SendIPV6}
      v2: $ip6 startime endtime $tail
    - ids: {12: ConnectIPV4, 15: AcceptIPV4}
      v2: $ip4 $options $tail
    - ids: {28: ConnectIPV6, 31: AcceptIPV6}
      v2: $ip6 $options $tail
    - ids: {11: RecvIPV4, 13: DisconnectIPV4, 14: RetransmitIPV4, 16: ReconnectIPV4,
            18: TCPCopyIPV4}
      v2: $ip4 $tail
    - ids: {27: RecvIPV6, 29: DisconnectIPV6, 30: RetransmitIPV6, 32: ReconnectIPV6,
            34: TCPCopyIPV6}
      v2: $ip6 $tail
    - ids: {17: Fail}
      v2: Proto:u16 FailureCode:u16

kernel/UdpIp:
  guid: bf3a50c5-a9c9-4988-a005-2df0b7c80f80
  keywords: 0x10000
  parts: *network
  events:
    - ids: {10: SendIPV4, 11: RecvIPV4}
      v2: $ip4 $tail
    - ids: {26: SendIPV6, 27: RecvIPV6}
      v2: $ip6 $tail
    - ids: {17: Fail}
      v2: Proto:u16 FailureCode:u16

kernel/Registry:
  guid: ae53722e-c863-11d2-8659-00c04fa321a1
  keywords: 0x20000
  events:
    - ids: {10: Create, 11: Open, 12: Delete, 13: Query, 14: SetValue, 15: DeleteValue,
            16: QueryValue, 17: EnumerateKey, 18: EnumerateValueKey, 19: QueryMultipleValue,
            20: SetInformation, 21: Flush, 22: KCBCreate, 23: KCBDelete, 24: KCBRundownBegin,
            25: KCBRundownEnd, 26: Virtualize, 27: Close, 28: QuerySecurity, 29: SetSecurity}
      v2: InitialTime:i64 Status:x32 Index KeyHandle:ptr KeyName:wstr

kernel/ALPC:
  guid: 45d8cccd-539f-4b72-a8b7-5c683142609a
  keywords: 0x100000
  events:
    - ids: {33: SendMessage, 34: ReceiveMessage, 35: WaitForReply}
      v2: MessageID
    - ids: {36: WaitForNewMessage}
      v2: IsServerPort PortName:wstr
    - ids: {37: Unwait}
      v2: Status:x32
