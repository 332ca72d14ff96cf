# Events of Windows' DNS, HTTP, SMB and TLS clients that the built-in packs read. docs/schemas.md
# has the format.

Microsoft-Windows-DNS-Client:
  guid: 1c95126e-7eea-49a9-a3fe-a378b03ddb4d
  level: 4
  parts:
    query: QueryName:wstr QueryType QueryOptions:u64
    wire: QueryName:wstr QueryType DnsServerIpAddress:wstr
    silent: QueryName:wstr AddressLength Address:sockaddr(AddressLength)
  events:
    - ids: {1015: DnsServerTimeout}
      v0: $silent
      v1: $silent ClientPID
    - ids: {3006: QueryStart}
      v0: $query ServerList:wstr IsNetworkQuery NetworkQueryIndex InterfaceIndex IsAsyncQuery
    - ids: {3008: QueryEnd}
      v0: $query QueryStatus QueryResults:wstr
    - ids: {3010: QuerySent}
      v0: $wire
      v1: $wire ClientPID
    - ids: {3011: ResponseReceived}
      v0: $wire ResponseStatus
      v1: $wire ResponseStatus ClientPID
      v2: $wire ResponseStatus ClientPID SendBlob:ptr SendBlobContext:ptr

Microsoft-Windows-WinINet:
  guid: 43d1a55c-76d6-4f7e-995c-64c711e5cafe
  level: 4
  # These are the keywords that the events have in every build; newer builds add others.
  keywords: 0x2
  parts:
    verb: _VerbLength:u16 Verb:str(_VerbLength)
  events:
    - ids: {104: RequestHandleCreated}
      keywords: 0x1
      v0: ConnectionHandle:ptr ParentHandle:ptr $verb _ObjectNameLength:u16
        ObjectName:str(_ObjectNameLength) _VersionLength:u16 Version:str(_VersionLength)
        _ReferrerLength Referrer:str(_ReferrerLength) _AcceptTypesLength:u16
        AcceptTypes:str(_AcceptTypesLength) Flags
    - ids: {105: HandleClosed}
      keywords: 0x1
      v0: HINTERNET:ptr
    - ids: {108: RequestHandleServer}
      keywords: 0x1
      v0: ConnectionHandle:ptr _ServerNameLength:u16 ServerName:str(_ServerNameLength) ServerPort
        _ServiceLength:u16 Service:str(_ServiceLength)
    - ids: {200: RequestStart}
      opcodes: [1]
      v0: HINTERNET:ptr
      v1: HINTERNET:ptr Context:ptr
    - ids: {202: RequestFailed}
      opcodes: [11]
      level: 2
      v0: Handle:ptr Error
    - ids: {203: ResponseReceived}
      opcodes: [2]
      v0: ResponseCode:i32 RequestHandle:ptr SocketHandle:ptr $verb _ContentLengthStrLength:u16
        ContentLength:str(_ContentLengthStrLength)

Microsoft-Windows-WebIO:
  guid: 50b3e73c-9370-461d-bb9f-26f32d68887d
  level: 4
  keywords: 0x1 # Newer builds add others.
  events:
    - ids: {17: RequestCreate}
      v0: Request:ptr RequestHandle:u64 Session:ptr SessionHandle:u64 Method:str URI:wstr
        VersionMajor:u16 VersionMinor:u16 Error
    - ids: {132: ResponseReceiveStart, 133: ResponseReceiveStop}
      opcodes: [1, 2]
      v0: Request:ptr RequestHandle:u64 Flags ResponseFlags CompletionContext:ptr Error

Microsoft-Windows-SMBClient:
  guid: 988c59c5-0a1c-45b6-a555-0c62276e327d
  level: 2
  keywords: 0x40
  parts:
    server: ServerNameLength:u16 ServerName:wstr(ServerNameLength)
    instance: InstanceNameLength:u16 InstanceName:wstr(InstanceNameLength)
    address: AddressLength Address:sockaddr(AddressLength)
    route: Reason Status $server AddressLength RemoteAddress:sockaddr(AddressLength)
      LocalAddress:sockaddr(AddressLength) $instance ConnectionType
  events:
    - ids: {30803: NetworkConnectFailure, 30804: DisconnectIndication}
      v0: Reason Status $server $address ConnectionType
    - ids: {30803: NetworkConnectFailure}
      v2: $route
      v3: $route PortSelectionOrigin
      v4: $route PortSelectionOrigin ConnectionIdSize ConnectionId:bytes(ConnectionIdSize)
        ClientCertSha1HashSize ClientCertSha1Hash:bytes(ClientCertSha1HashSize)
    - ids: {30804: DisconnectIndication}
      v2: Reason Status $instance $server $address ConnectionType InterfaceId
    - ids: {30805: SessionFailure, 30807: ShareConnectionFailure}
      level: 3
      v2: Status SessionId:u64 TreeId $server $address
    - ids: {30809: ExpiredExchange}
      # Windows 10 1607 has no elapsed time, under the same version.
      v0: Smb2Command:u16 MessageId:u64 SessionId:u64 TreeId $server Status $instance RetryCount
        ElapsedTimeInMs?

Schannel:
  guid: 1f678132-5938-4686-9fdc-c8ff68f15c85
  level: 4
  parts:
    # Windows 10 1809 has no caller, under the same version. Its events are too short for this
    # layout, so they need the schema of their host or trace.
    alert: CallerProcessId CallerProcessImageName:wstr AlertDesc
  events:
    - ids: {36880: HandshakeCompleted}
      v0: Type:wstr Protocol:wstr CipherSuite:x32 ExchangeStrength ContextHandle:ptr TargetName:wstr
        LocalCertSubjectName:wstr RemoteCertSubjectName:wstr
    - ids: {36887: AlertReceived}
      v0: $alert
    - ids: {36888: AlertSent}
      v0: $alert ErrorState TargetName:wstr
