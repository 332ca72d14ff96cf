# An example configuration; docs/configuration.md lists every key. Validate it with:
#   etwmeter check --config etwmeter.yaml

# docs/metrics.md describes the packs. These eight are also the default.
packs:
  - process
  - disk
  - dns
  - memory
  - host
  - services
  - smb
  - tls
  # By the host's role:
  # - dotnet
  # - httpclient
  # - images
  # - {pack: httpsys, params: {slow: 2s}}
  # - {pack: net, params: {bytes: true}}
  # For a diagnosis: file, registry, sched, interrupts, profile. And your own:
  # - {file: billing.yaml}

exporters:
  prometheus:
    listen: "127.0.0.1:9464"
  # otlp:
  #   endpoint: https://collector.example:4318
  #   headers: {authorization: "${file:token.txt}"}
