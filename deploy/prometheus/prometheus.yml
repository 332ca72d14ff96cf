# A whole configuration for Prometheus 3. To extend your own, copy `rule_files` and the job.
global:
  scrape_interval: 30s
  evaluation_interval: 1m

rule_files:
  - recording.rules.yml
  - agent.rules.yml
  - packs.rules.yml

scrape_configs:
  # The rules and dashboards select this name: applications export some of the same metrics.
  - job_name: etwmeter
    # They also read classic buckets, which a protobuf scrape would replace with native histograms.
    scrape_protocols: [OpenMetricsText1.0.0, PrometheusText0.0.4]
    # The agent's `limits.series`, and room for its own metrics. A larger page fails the scrape.
    sample_limit: 25000
    file_sd_configs:
      - files: [hosts.yml]
    # For an agent with `tls_server_config`:
    # scheme: https
    # tls_config: {ca_file: hosts-ca.pem, cert_file: scraper.pem, key_file: scraper.key}
