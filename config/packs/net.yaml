# TCP connections, retransmits and connect times. The event header's process is a bystander here,
# so every rule reads PID.
pack: net
tier: role

params:
  bytes: false # Count bytes too, at the cost of an event for each send and receive.

providers:
  net: {name: Microsoft-Windows-Kernel-Network, fallback: [tcp, udp]}
  tcp: kernel/TcpIp
  udp: kernel/UdpIp
  # The other keywords of the connect events would turn on most of the stack's diagnostics.
  stack: {name: Microsoft-Windows-TCPIP, any: 0x400000000}

# Each IPv6 event has the id of its IPv4 twin plus 16.
maps:
  opened: {12: outbound, 28: outbound, 15: inbound, 31: inbound}
  direction:
    {10: transmit, 26: transmit, 42: transmit, 58: transmit,
     11: receive, 27: receive, 43: receive, 59: receive}

spans:
  connect:
    key: Tcb
    timeout: 2m
    start: {from: stack/1002, set: {port: port(RemoteAddress)}}
    stop:
      - {from: stack/1033}
      - {from: stack/1034, set: {failure: ntstatus(Status)}}
    error: failure

metrics:
  - counter: windows.tcp.connections
    unit: "{connection}"
    help: TCP connections that were opened.
    from: [net/12|15|28|31, tcp/12|15|28|31]
    labels:
      process.executable.name: &exe proc[PID].name ?? 'unknown'
      windows.tcp.direction: opened[$id]
    top: &top {process.executable.name: 20}

  - counter: windows.tcp.retransmits
    unit: "{retransmit}"
    help: TCP retransmissions.
    from: [net/14|30, tcp/14|30]
    labels:
      process.executable.name: *exe
      network.peer.address: ip(daddr)
    top: {process.executable.name: 20, network.peer.address: 20}

  - histogram: windows.tcp.connect.duration
    unit: s
    help: Time from the request for an outbound TCP connection to its success or failure.
    from: [span/connect, timeout/connect]
    value: $duration
    buckets: [1ms, 10ms, 100ms, 1s, 10s]
    labels: {server.port: port, error.type: $error}
    top: {server.port: 20}

  # Copy events (18 and 34) repeat received bytes, and are left out.
  - counter: process.network.io
    unit: By
    help: Payload bytes sent and received, loopback included.
    from: [net/10|11|26|27, tcp/10|11|26|27]
    if: param.bytes
    value: size
    labels:
      process.executable.name: *exe
      network.io.direction: direction[$id]
      network.transport: "'tcp'"
    top: *top

  - counter: process.network.io
    unit: By
    from: [net/42|43|58|59, udp/10|11|26|27]
    if: param.bytes
    value: size
    labels:
      process.executable.name: *exe
      network.io.direction: direction[$id]
      network.transport: "'udp'"
