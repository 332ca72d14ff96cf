# What Schannel logs depends on its EventLogging registry value, which etwmeter never changes. By
# default that is errors only, so no handshakes are counted. Certificates and peers are never read.
pack: tls
tier: always
help: Fatal TLS alerts and negotiated ciphers of Schannel.

providers:
  schannel: Schannel

maps:
  direction: {36887: received, 36888: sent}
  cipher:
    0x0004: TLS_RSA_WITH_RC4_128_MD5
    0x0005: TLS_RSA_WITH_RC4_128_SHA
    0x000A: TLS_RSA_WITH_3DES_EDE_CBC_SHA
    0x002F: TLS_RSA_WITH_AES_128_CBC_SHA
    0x0035: TLS_RSA_WITH_AES_256_CBC_SHA
    0x003C: TLS_RSA_WITH_AES_128_CBC_SHA256
    0x003D: TLS_RSA_WITH_AES_256_CBC_SHA256
    0x009C: TLS_RSA_WITH_AES_128_GCM_SHA256
    0x009D: TLS_RSA_WITH_AES_256_GCM_SHA384
    0x009E: TLS_DHE_RSA_WITH_AES_128_GCM_SHA256
    0x009F: TLS_DHE_RSA_WITH_AES_256_GCM_SHA384
    0x1301: TLS_AES_128_GCM_SHA256
    0x1302: TLS_AES_256_GCM_SHA384
    0x1303: TLS_CHACHA20_POLY1305_SHA256
    0xC009: TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA
    0xC00A: TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA
    0xC013: TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA
    0xC014: TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA
    0xC023: TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256
    0xC024: TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA384
    0xC027: TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256
    0xC028: TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA384
    0xC02B: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
    0xC02C: TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
    0xC02F: TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
    0xC030: TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384

metrics:
  - counter: windows.tls.alerts
    unit: "{alert}"
    help: Fatal alerts by their TLS code, such as 45 for an expired certificate.
    from: schannel/36887|36888
    labels:
      windows.tls.alert.direction: direction[$id]
      windows.tls.alert.code: AlertDesc
    max: 60

  - counter: windows.tls.handshakes
    unit: "{handshake}"
    help: Completed handshakes, where Schannel is set to log them.
    from: schannel/36880
    labels: {tls.cipher: "cipher[CipherSuite] ?? hex(CipherSuite)"}
    max: 40

tests:
  - name: the code is found after the caller's fields
    events:
      - {from: schannel/36887, CallerProcessId: 8, CallerProcessImageName: lsass, AlertDesc: 45}
      - {from: schannel/36888, $level: 2, AlertDesc: 48, ErrorState: 552}
    expect:
      - windows_tls_alerts_total{windows_tls_alert_direction="received"} 1
      - windows_tls_alerts_total{windows_tls_alert_code="45"} 1
      - windows_tls_alerts_total{windows_tls_alert_direction="sent",windows_tls_alert_code="48"} 1

  - name: the older layout, without its host's schema, is counted as unread and not misread
    events:
      - {from: schannel/36887, $payload: [u32: 45]}
      - {from: schannel/36888, $payload: [u32: 48, u32: 552]}
    expect:
      - windows_tls_alerts_total 0
      - etwmeter_rule_skipped_total{reason="malformed"} 2

  - name: a cipher has its registered name, or else its number
    events:
      - {from: schannel/36880, CipherSuite: 0xC030}
      - {from: schannel/36880, CipherSuite: 0x1305}
    expect:
      - windows_tls_handshakes_total{tls_cipher="TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"} 1
      - windows_tls_handshakes_total{tls_cipher="0x1305"} 1
