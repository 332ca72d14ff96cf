# A gateway between the agents and any backend that takes OTLP/HTTP:
#   BACKEND_URL=https://backend.example:4318 otelcol --config config.yaml
receivers:
  otlp:
    protocols:
      http:
        # Set LISTEN=0.0.0.0:4318 to take other hosts' data, and then turn on TLS.
        endpoint: ${env:LISTEN:-127.0.0.1:4318}
        # tls: {cert_file: gateway.pem, key_file: gateway.key, client_ca_file: hosts-ca.pem}

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL}
    # Each signal's queue is bounded. While it is full, agents are told to retry, and keep their
    # data in their own queues. It is in memory, so a Collector that is killed loses what it holds.
    # A backlog is sent several requests at once, so the backend must take samples out of order.
    sending_queue:
      sizer: bytes
      queue_size: 268435456
      batch: {flush_timeout: 1s, sizer: bytes, min_size: 1048576, max_size: 4194304}
    retry_on_failure:
      max_elapsed_time: 0s # Never give up.

service:
  pipelines:
    metrics: {receivers: [otlp], exporters: [otlp_http]}
    traces: {receivers: [otlp], exporters: [otlp_http]}
    logs: {receivers: [otlp], exporters: [otlp_http]}
