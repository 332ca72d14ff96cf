# Events of Windows' kernel, network stack, HTTP server and service manager that the built-in packs
# read. docs/schemas.md has the format.

Microsoft-Windows-Kernel-Process:
  guid: 22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716
  level: 4
  keywords: 0x10
  parts:
    start: ProcessID CreateTime:time ParentProcessID SessionID
    sequenced: ProcessID ProcessSequenceNumber:u64 CreateTime:time ParentProcessID
      ParentProcessSequenceNumber:u64 SessionID Flags ProcessTokenElevationType
      ProcessTokenIsElevated MandatoryLabel:sid
    image: ImageName:wstr ImageChecksum TimeDateStamp PackageFullName:wstr
      PackageRelativeAppId:wstr
    exit: CreateTime:time ExitTime:time ExitCode TokenElevationType HandleCount CommitCharge:u64
      CommitPeak:u64
    usage: CPUCycleCount:u64 ReadOperationCount WriteOperationCount ReadTransferKiloBytes
      WriteTransferKiloBytes HardFaultCount
    thread: ProcessID ThreadID StackBase:ptr StackLimit:ptr UserStackBase:ptr UserStackLimit:ptr
      StartAddr:ptr Win32StartAddr:ptr TebBase:ptr
  events:
    - ids: {1: ProcessStart}
      opcodes: [1]
      v0: $start ImageName:wstr
      v1: $start Flags ImageName:wstr
      v2: $start Flags $image
      v3: $sequenced $image
      v4: $sequenced $image SecurityMitigations
    - ids: {15: ProcessRundown}
      v0: $start Flags $image
      v1: $sequenced $image
      v2: $sequenced $image SecurityMitigations
    - ids: {2: ProcessStop}
      opcodes: [2]
      v0: ProcessID $exit ImageName:str
      v1: ProcessID $exit $usage ImageName:str
      v2: ProcessID ProcessSequenceNumber:u64 $exit $usage ImageName:str
    - ids: {3: ThreadStart}
      opcodes: [1]
      keywords: 0x20
      v0: $thread
      v1: $thread SubProcessTag
    - ids: {4: ThreadStop}
      opcodes: [2]
      keywords: 0x20
      v0: $thread
      v1: $thread SubProcessTag CycleTime:u64
    - ids: {5: ImageLoad, 6: ImageUnload}
      keywords: 0x40
      v0: ImageBase:ptr ImageSize:ptr ProcessID ImageCheckSum TimeDateStamp DefaultBase:ptr
        ImageName:wstr

Microsoft-Windows-Kernel-Disk:
  guid: c7bde69a-e1e0-4177-b6ef-283ad1525271
  level: 4
  events:
    - ids: {10: Read, 11: Write}
      v0: DiskNumber IrpFlags:x32 TransferSize Reserved ByteOffset:u64 FileObject:ptr
        IORequestPacket:ptr HighResResponseTime:u64
    - ids: {14: Flush}
      v0: DiskNumber IrpFlags:x32 HighResResponseTime:u64 IORequestPacket:ptr

Microsoft-Windows-Kernel-Network:
  guid: 7dd42a49-5329-4832-8dfd-43d979153a88
  level: 4
  keywords: 0x10
  parts:
    ip4: PID size daddr:ipv4 saddr:ipv4 dport:port sport:port
    ip6: PID size daddr:ipv6 saddr:ipv6 dport:port sport:port
    options: mss:u16 sackopt:u16 tsopt:u16 wsopt:u16 rcvwin rcvwinscale:u16 sndwinscale:u16
  events:
    - ids: {10: TcpSendIPV4}
      opcodes: [10]
      v0: $ip4 startime endtime seqnum connid
    - ids: {12: TcpConnectIPV4, 15: TcpAcceptIPV4}
      opcodes: [12, 15]
      v0: $ip4 $options seqnum connid
    - ids: {11: TcpRecvIPV4, 13: TcpDisconnectIPV4, 14: TcpRetransmitIPV4, 16: TcpReconnectIPV4,
            18: TcpCopyIPV4, 42: UdpSendIPV4, 43: UdpRecvIPV4}
      opcodes: [11, 13, 14, 16, 18, 42, 43]
      v0: $ip4 seqnum connid
    - ids: {26: TcpSendIPV6}
      opcodes: [10]
      keywords: 0x20
      v0: $ip6 startime endtime seqnum connid
    - ids: {28: TcpConnectIPV6, 31: TcpAcceptIPV6}
      opcodes: [12, 15]
      keywords: 0x20
      v0: $ip6 $options seqnum connid
    - ids: {27: TcpRecvIPV6, 29: TcpDisconnectIPV6, 30: TcpRetransmitIPV6, 32: TcpReconnectIPV6,
            34: TcpCopyIPV6, 58: UdpSendIPV6, 59: UdpRecvIPV6}
      opcodes: [11, 13, 14, 16, 18, 42, 43]
      keywords: 0x20
      v0: $ip6 seqnum connid
    - ids: {17: TcpFail, 49: UdpFail}
      opcodes: [17, 49]
      keywords: 0x30
      v0: Proto:u16 FailureCode:u16

Microsoft-Windows-TCPIP:
  guid: 2f07e2ee-15db-40f1-90ef-9d7ba282188a
  level: 4
  # These are the keywords that the events have in every build; each build adds others.
  keywords: 0x400000084
  parts:
    addresses: LocalAddressLength LocalAddress:sockaddr(LocalAddressLength) RemoteAddressLength
      RemoteAddress:sockaddr(RemoteAddressLength)
    result: $addresses Status:x32 ProcessId Compartment Tcb:ptr
  events:
    - ids: {1002: TcpRequestConnect}
      keywords: 0x400000080
      v0: Tcb:ptr $addresses NewState RexmitCount
    - ids: {1033: TcpConnectTcbComplete}
      v0: $result
      v1: $result ProcessStartKey:u64
    - ids: {1034: TcpConnectTcbFailure}
      v0: $result
    - ids: {1034: TcpConnectTcbFailure}
      level: 2
      v1: $result ProcessStartKey:u64

Microsoft-Windows-HttpService:
  guid: dd5ef90a-6398-47a4-ad34-4dcecdef795f
  level: 4
  keywords: 0x6
  parts:
    sent: RequestId:u64 HttpStatus:u16
    cached: RequestObj:ptr SiteId BytesSent
  events:
    - ids: {1: RecvReq}
      opcodes: [11]
      keywords: 0x102
      v0: RequestId:u64 ConnectionId:u64 RemoteAddrLength RemoteAddr:sockaddr(RemoteAddrLength)
    - ids: {2: Parse}
      opcodes: [12]
      keywords: 0x2
      v0: RequestObj:ptr HttpVerb Url:wstr
    - ids: {3: Deliver}
      opcodes: [13]
      keywords: 0x102
      v0: RequestObj:ptr RequestId:u64 SiteId RequestQueueName:wstr Url:wstr Status
    - ids: {4: RecvResp, 8: FastResp}
      opcodes: [14, 19]
      v0: RequestId:u64 ConnectionId:u64 StatusCode:u16 Verb:str HeaderLength EntityChunkCount:u16
        CachePolicy
    - ids: {5: RecvRespLast, 9: FastRespLast}
      opcodes: [15, 18]
      v0: RequestId:u64
    - ids: {10: SendComplete, 13: ZeroSend}
      opcodes: [51, 22]
      keywords: 0x16
      v0: $sent
    - ids: {11: CachedAndSend}
      opcodes: [20]
      keywords: 0x24
      v0: $sent
    - ids: {12: FastSend}
      opcodes: [21]
      v0: $sent
    - ids: {14: LastSndError}
      opcodes: [24]
      level: 2
      v0: $sent
    - ids: {15: SndError}
      opcodes: [23]
      level: 2
      v0: RequestId:u64 Reason:str Status
    - ids: {16: SrvdFrmCache, 17: CachedNotModified}
      opcodes: [25, 26]
      keywords: 0x24
      v0: $cached
      v1: $cached RequestId:u64 Encoding:str
    - ids: {64: RequestRejected, 65: RequestCancelled}
      opcodes: [74, 75]
      level: 2
      keywords: 0x102
      v0: RequestId:u64 Reason:str RequestQueueName:wstr

Microsoft-Windows-Kernel-File:
  guid: edd08927-9cc4-4e65-b970-c2560fb5c289
  level: 4
  parts:
    open: CreateOptions CreateAttributes ShareAccess FileName:wstr
    old: ByteOffset:u64 Irp:ptr ThreadId:ptr FileObject:ptr FileKey:ptr IOSize IOFlags
    new: ByteOffset:u64 Irp:ptr FileObject:ptr FileKey:ptr IssuingThreadId IOSize IOFlags ExtraFlags
  events:
    - ids: {10: NameCreate, 11: NameDelete}
      keywords: 0x10
      v0: FileKey:ptr FileName:wstr
    - ids: {12: Create}
      keywords: 0xA0
      v0: Irp:ptr ThreadId:ptr FileObject:ptr $open
      v1: Irp:ptr FileObject:ptr IssuingThreadId $open
    - ids: {15: Read}
      keywords: 0x120
      v0: $old
      v1: $new
    - ids: {16: Write}
      keywords: 0x220
      v0: $old
      v1: $new
    - ids: {24: OperationEnd}
      keywords: 0x60
      v0: Irp:ptr ExtraInformation:ptr Status

Microsoft-Windows-Kernel-Registry:
  guid: 70eb4f03-c1de-4f73-a051-33d13d5413bd
  level: 4
  parts:
    open: BaseObject:ptr KeyObject:ptr Status Disposition BaseName:wstr RelativeName:wstr
    value: KeyName:wstr ValueName:wstr CapturedDataSize:u16 CapturedData:bytes(CapturedDataSize)
  events:
    - {ids: {1: CreateKey}, opcodes: [32], keywords: 0x1000, v0: $open}
    - {ids: {2: OpenKey}, opcodes: [33], keywords: 0x2000, v0: $open}
    - ids: {3: DeleteKey}
      opcodes: [34]
      keywords: 0x4000
      v0: KeyObject:ptr Status KeyName:wstr
    - ids: {5: SetValueKey}
      opcodes: [36]
      keywords: 0x100
      v0: KeyObject:ptr Status Type DataSize $value PreviousDataType PreviousDataSize
        PreviousDataCapturedSize:u16 PreviousData:bytes(PreviousDataCapturedSize)
    - ids: {6: DeleteValueKey}
      opcodes: [37]
      keywords: 0x200
      v0: KeyObject:ptr Status KeyName:wstr ValueName:wstr
    - ids: {7: QueryValueKey}
      opcodes: [38]
      keywords: 0x400
      v0: KeyObject:ptr Status InfoClass DataSize $value

Microsoft-Windows-Services:
  guid: 0063715b-eeda-4007-9429-ad526f62696e
  level: 4
  keywords: 0x10000
  events:
    - ids: {105: ServiceStatusChange}
      opcodes: [101]
      v0: ExecutionPhase CurrentState StartType PID ServiceName:wstr ImageName:wstr
