# The event header's process is a bystander here, so every rule reads PID.
pack: net
tier: role
help: TCP connections, retransmits and connect times.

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
    stop: {from: stack/1033|1034, set: {failed: $id == 1034 || nt_failed(Status), status: Status}}
    error: "failed ? ntstatus(status) : null"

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
    # TCP reports its own timeouts. A connect with no end was given up by its program.
    from: span/connect
    value: $duration
    buckets: [1ms, 10ms, 100ms, 1s, 10s]
    labels: {server.port: port, error.type: $error}
    top: {server.port: 20}
    max: 80

  # Copy events (18 and 34) repeat received bytes, and are left out.
  - counter: process.network.io
    unit: By
    help: Payload bytes sent and received, loopback included. Needs `bytes`.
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

tests:
  - name: PID names the process, not the header
    events:
      - {from: kernel/Process/3, ProcessId: 8, ImageFileName: web.exe}
      - {from: kernel/Process/3, ProcessId: 12, ImageFileName: bystander.exe}
      - {from: net/12, $pid: 12, PID: 8}
      - {from: net/31, $pid: 12, PID: 8}
      - {from: net/14, $pid: 12, PID: 8, daddr: 192.0.2.1}
      - {from: net/30, $pid: 12, PID: 8, daddr: "2001:db8::1"}
    expect:
      - windows_tcp_connections_total{process_executable_name="web.exe"} 2
      - windows_tcp_connections_total{windows_tcp_direction="inbound"} 1
      - windows_tcp_retransmits_total{network_peer_address="192.0.2.1"} 1
      - windows_tcp_retransmits_total{network_peer_address="2001:db8::1"} 1

  - name: connects pair by control block, and are labelled with the remote port
    events:
      - {from: stack/1002, Tcb: 1, LocalAddress: "10.0.0.1:50000", RemoteAddress: "10.0.0.2:443"}
      - {from: stack/1002, Tcb: 2, LocalAddress: "[::1]:50001", RemoteAddress: "[::1]:1433"}
      - {from: stack/1034, $time: 3ms, Tcb: 2, Status: 0xC0000236}
      - {from: stack/1033, $time: 5ms, Tcb: 1}
    expect:
      - windows_tcp_connect_duration_seconds_sum{server_port="443",error_type=""} 0.005
      - windows_tcp_connect_duration_seconds_sum{server_port="1433"} 0.003
      - windows_tcp_connect_duration_seconds_count{error_type="STATUS_CONNECTION_REFUSED"} 1

  - name: an abandoned connect is no failure
    events: [{from: stack/1002, Tcb: 1, RemoteAddress: "10.0.0.2:443"}]
    until: 3m
    expect:
      - windows_tcp_connect_duration_seconds_count 0
      - etwmeter_spans_ended_total{outcome="timeout"} 1

  - name: bytes are counted only on request
    events: [{from: net/10, size: 100}, {from: net/42, size: 100}]
    expect: [process_network_io_bytes_total absent]

  - name: copies, failures and a second provider add no bytes
    params: {bytes: true}
    events:
      - {from: tcp/11, size: 100}
      - {from: net/11, size: 100}
      - {from: tcp/18, size: 100}
      - {from: tcp/17, FailureCode: 1}
      - {from: udp/26, size: 7}
    expect:
      - process_network_io_bytes_total{network_transport="tcp",network_io_direction="receive"} 100
      - process_network_io_bytes_total{network_transport="udp",network_io_direction="transmit"} 7
      - process_network_io_bytes_total 107
