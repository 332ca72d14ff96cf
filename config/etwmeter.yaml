# An example configuration; docs/configuration.md lists every key. Validate it with:
#   etwmeter check --config etwmeter.yaml

packs:
  - process
  - disk
  - memory
  # - dotnet
  # - {pack: httpsys, params: {slow: 2s}}
  # - {pack: net, params: {bytes: true}}
  # - {file: billing.yaml}

exporters:
  prometheus:
    listen: "127.0.0.1:9464"
  # otlp:
  #   endpoint: https://collector.example:4318
  #   headers: {authorization: "${file:token.txt}"}
