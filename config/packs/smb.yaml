# Only the server's name is kept: shares, files and users are never labels.
pack: smb
tier: always
help: Failures of this host's connections to file servers.

providers:
  smb: Microsoft-Windows-SMBClient

maps:
  kind:
    {30803: connect_failed, 30804: disconnected, 30805: session_lost, 30807: share_lost,
     30809: request_expired}

metrics:
  - counter: windows.smb.client.failures
    unit: "{failure}"
    help: Failed or lost connections, sessions and shares, and requests that expired.
    from: smb/30803|30804|30805|30807|30809
    labels:
      windows.smb.failure: kind[$id]
      # The name can start with one or two backslashes, and go on with a share.
      server.address: >-
        lower(part(ServerName, '\', glob(ServerName, '\\*') ? 2 : glob(ServerName, '\*') ? 1 : 0))
      error.type: "Status == 0 ? null : ntstatus(Status)"
    top: {server.address: 10}
    max: 100

tests:
  - name: every layout gives the same server
    events:
      - {from: smb/30803, $version: 0, ServerName: FS1, Status: 0xC00000B5}
      - {from: smb/30803, ServerName: fs1, Status: 0xC00000B5}
      - {from: smb/30804, InstanceName: '\Device\LanmanRedirector', ServerName: '\fs1'}
      - {from: smb/30805, ServerName: '\FS1', Status: 0xC000020C}
      - {from: smb/30807, ServerName: '\\fs1\payroll', Status: 0xC000020C}
    expect:
      - windows_smb_client_failures_total{server_address="fs1"} 5
      - windows_smb_client_failures_total{windows_smb_failure="connect_failed"} 2
      - windows_smb_client_failures_total{error_type="STATUS_CONNECTION_DISCONNECTED"} 2

  - name: an expired request counts with or without its elapsed time
    events:
      - {from: smb/30809, ServerName: fs1, Status: 0xC00000B5, ElapsedTimeInMs: 60000}
      - {from: smb/30809, $size: 40, ServerName: fs1, Status: 0xC00000B5}
    expect:
      - windows_smb_client_failures_total{windows_smb_failure="request_expired"} 2
      - windows_smb_client_failures_total{error_type="STATUS_IO_TIMEOUT"} 2
