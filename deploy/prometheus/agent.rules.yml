# Whether the figures can be trusted. While one of these fires, a quiet host may only be unheard.
groups:
  - name: etwmeter-agent
    rules:
      - alert: EtwmeterDown
        expr: up{job="etwmeter"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: The list of targets has the error. On the host, run `etwmeter doctor`.

      - alert: EtwmeterFleetDown
        expr: avg by (job) (up{job="etwmeter"}) < 0.5 or absent(up{job="etwmeter"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Most agents cannot be scraped, or none is listed
          description: Check the list of hosts, the firewall and the latest rollout.

      - alert: EtwmeterSessionDown
        expr: etwmeter_session_up{job="etwmeter"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read the session {{ $labels.session }}"
          description: The agent keeps trying. `etwmeter doctor` names the cause.

      - alert: EtwmeterPackDown
        expr: etwmeter_pack_up{job="etwmeter"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The pack {{ $labels.pack }} is not collecting on {{ $labels.instance }}"
          description: Its figures stand still. `etwmeter doctor` and the log say why.

      # The first waits are too short for the alert above.
      - alert: EtwmeterPackShed
        expr: max_over_time(etwmeter_pack_shed{job="etwmeter"}[15m]) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has shed the pack {{ $labels.pack }} to save CPU"
          description: Its figures have gaps. Narrow the pack, or raise `limits.cpu`.

      - alert: EtwmeterEventsLost
        expr: instance_session:etwmeter_events_lost:ratio_rate5m > 0.001
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} loses {{ $value | humanizePercentage }} of the events of
            {{ $labels.session }}
          description: Give the session more buffers, or turn off the busiest pack.

      # Windows does not say how many events these held, so they are in no ratio.
      - alert: EtwmeterBuffersLost
        expr: rate(etwmeter_session_realtime_buffers_lost_total{job="etwmeter"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing whole buffers of {{ $labels.session }}"
          description: The agent reads too slowly. Turn off the busiest pack.

      - alert: EtwmeterExportStalled
        expr: |
          etwmeter_otlp_queued{job="etwmeter"} > 0
          and rate(etwmeter_otlp_retries_total{job="etwmeter"}[10m]) > 0
          and rate(etwmeter_otlp_delivered_total{job="etwmeter"}[10m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver {{ $labels.signal }} over OTLP"
          description: They wait in its queue. `etwmeter doctor` tests the endpoint.

      - alert: EtwmeterExportLosing
        expr: instance_signal:etwmeter_otlp_lost:rate5m > 0
        keep_firing_for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lost {{ $labels.signal }} on the way to OTLP"
          description: The receiver refused them, or the queue gave them up. The log says which.

      - alert: EtwmeterReloadFailed
        expr: etwmeter_config_last_reload_successful{job="etwmeter"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration"
          description: >-
            The old one runs, but the next start may fail. `etwmeter service status` shows the
            mistake.
