# promtool test rules agent.yml. Each series has a sample a minute.
rule_files: [../recording.rules.yml, ../agent.rules.yml]

tests:
  - name: EtwmeterDown fires
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1 0x10
    alert_rule_test:
      - alertname: EtwmeterDown
        eval_time: 7m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, severity: warning}
            exp_annotations:
              summary: >-
                a cannot be scraped
              description: >-
                The list of targets has the error. On the host, run `etwmeter doctor`.

  - name: EtwmeterDown is quiet over a reboot, and for other jobs
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1 0 0 0 1x10
      - series: 'up{job="node",instance="a"}'
        values: 0x15
    alert_rule_test:
      - {alertname: EtwmeterDown, eval_time: 3m, exp_alerts: []}
      - {alertname: EtwmeterDown, eval_time: 7m, exp_alerts: []}

  - name: EtwmeterFleetDown fires
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 0x10
      - series: 'up{job="etwmeter",instance="b"}'
        values: 0x10
      - series: 'up{job="etwmeter",instance="c"}'
        values: 1x10
    alert_rule_test:
      - alertname: EtwmeterFleetDown
        eval_time: 6m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, severity: critical}
            exp_annotations:
              summary: >-
                Most agents cannot be scraped, or none is listed
              description: >-
                Check the list of hosts, the firewall and the latest rollout.

  - name: EtwmeterFleetDown fires with no hosts
    input_series:
      - series: 'up{job="node",instance="a"}'
        values: 1x10
    alert_rule_test:
      - alertname: EtwmeterFleetDown
        eval_time: 6m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, severity: critical}
            exp_annotations:
              summary: >-
                Most agents cannot be scraped, or none is listed
              description: >-
                Check the list of hosts, the firewall and the latest rollout.

  - name: EtwmeterFleetDown is quiet for one host of three
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 0x10
      - series: 'up{job="etwmeter",instance="b"}'
        values: 1x10
      - series: 'up{job="etwmeter",instance="c"}'
        values: 1x10
    alert_rule_test:
      - {alertname: EtwmeterFleetDown, eval_time: 6m, exp_alerts: []}

  - name: EtwmeterSessionDown fires
    input_series:
      - series: 'etwmeter_session_up{job="etwmeter",instance="a",session="web"}'
        values: 1 0x10
    alert_rule_test:
      - alertname: EtwmeterSessionDown
        eval_time: 7m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, session: web, severity: warning}
            exp_annotations:
              summary: >-
                a cannot read the session web
              description: >-
                The agent keeps trying. `etwmeter doctor` names the cause.

  - name: EtwmeterSessionDown is quiet when the session comes back
    input_series:
      - series: 'etwmeter_session_up{job="etwmeter",instance="a",session="web"}'
        values: 1 0 0 1x10
    alert_rule_test:
      - {alertname: EtwmeterSessionDown, eval_time: 2m, exp_alerts: []}
      - {alertname: EtwmeterSessionDown, eval_time: 7m, exp_alerts: []}

  - name: EtwmeterPackDown fires
    input_series:
      - series: 'etwmeter_pack_up{job="etwmeter",instance="a",pack="dns"}'
        values: 0x15
    alert_rule_test:
      - alertname: EtwmeterPackDown
        eval_time: 11m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, pack: dns, severity: warning}
            exp_annotations:
              summary: >-
                The pack dns is not collecting on a
              description: >-
                Its figures stand still. `etwmeter doctor` and the log say why.

  - name: EtwmeterPackDown is quiet when the pack comes back
    input_series:
      - series: 'etwmeter_pack_up{job="etwmeter",instance="a",pack="dns"}'
        values: 0x4 1x10
    alert_rule_test:
      - {alertname: EtwmeterPackDown, eval_time: 4m, exp_alerts: []}
      - {alertname: EtwmeterPackDown, eval_time: 11m, exp_alerts: []}

  - name: EtwmeterPackShed fires for a brief shedding
    input_series:
      - series: 'etwmeter_pack_shed{job="etwmeter",instance="a",pack="dns"}'
        values: 1 0x30
    alert_rule_test:
      - alertname: EtwmeterPackShed
        eval_time: 10m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, pack: dns, severity: warning}
            exp_annotations:
              summary: >-
                a has shed the pack dns to save CPU
              description: >-
                Its figures have gaps. Narrow the pack, or raise `limits.cpu`.

  - name: EtwmeterPackShed is quiet once the pack stays
    input_series:
      - series: 'etwmeter_pack_shed{job="etwmeter",instance="a",pack="dns"}'
        values: 1 0x30
    alert_rule_test:
      - {alertname: EtwmeterPackShed, eval_time: 17m, exp_alerts: []}

  - name: EtwmeterEventsLost fires on the sum of the causes
    input_series:
      - series: 'etwmeter_events_total{job="etwmeter",instance="a",session="web"}'
        values: 0+9980x30
      - series: 'etwmeter_session_events_lost_total{job="etwmeter",instance="a",session="web"}'
        values: 0+8x30
      - series: 'etwmeter_events_dropped_total{job="etwmeter",instance="a",session="web"}'
        values: 0+8x30
      - series: 'etwmeter_events_oversized_total{job="etwmeter",instance="a",session="web"}'
        values: 0+4x30
    alert_rule_test:
      - alertname: EtwmeterEventsLost
        eval_time: 20m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, session: web, severity: warning}
            exp_annotations:
              summary: >-
                a loses 0.2% of the events of web
              description: >-
                Give the session more buffers, or turn off the busiest pack.

  - name: EtwmeterEventsLost fires when everything is lost
    input_series:
      - series: 'etwmeter_events_total{job="etwmeter",instance="a",session="web"}'
        values: 0+0x30
      - series: 'etwmeter_session_events_lost_total{job="etwmeter",instance="a",session="web"}'
        values: 0+8x30
      - series: 'etwmeter_events_dropped_total{job="etwmeter",instance="a",session="web"}'
        values: 0+0x30
      - series: 'etwmeter_events_oversized_total{job="etwmeter",instance="a",session="web"}'
        values: 0+0x30
    alert_rule_test:
      - alertname: EtwmeterEventsLost
        eval_time: 20m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, session: web, severity: warning}
            exp_annotations:
              summary: >-
                a loses 100% of the events of web
              description: >-
                Give the session more buffers, or turn off the busiest pack.

  - name: EtwmeterEventsLost is quiet below a thousandth
    input_series:
      - series: 'etwmeter_events_total{job="etwmeter",instance="a",session="web"}'
        values: 0+9991x30
      - series: 'etwmeter_session_events_lost_total{job="etwmeter",instance="a",session="web"}'
        values: 0+3x30
      - series: 'etwmeter_events_dropped_total{job="etwmeter",instance="a",session="web"}'
        values: 0+3x30
      - series: 'etwmeter_events_oversized_total{job="etwmeter",instance="a",session="web"}'
        values: 0+3x30
    alert_rule_test:
      - {alertname: EtwmeterEventsLost, eval_time: 20m, exp_alerts: []}

  - name: EtwmeterBuffersLost fires
    input_series:
      - series: 'etwmeter_session_realtime_buffers_lost_total{job="etwmeter",instance="a",session="web"}'
        values: 0+1x30
    alert_rule_test:
      - alertname: EtwmeterBuffersLost
        eval_time: 12m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, session: web, severity: warning}
            exp_annotations:
              summary: >-
                a keeps losing whole buffers of web
              description: >-
                The agent reads too slowly. Turn off the busiest pack.

  - name: EtwmeterBuffersLost is quiet after one burst
    input_series:
      - series: 'etwmeter_session_realtime_buffers_lost_total{job="etwmeter",instance="a",session="web"}'
        values: 0 9x20
    alert_rule_test:
      - {alertname: EtwmeterBuffersLost, eval_time: 3m, exp_alerts: []}
      - {alertname: EtwmeterBuffersLost, eval_time: 12m, exp_alerts: []}

  - name: EtwmeterExportStalled fires
    input_series:
      - series: 'etwmeter_otlp_queued{job="etwmeter",instance="a",signal="spans"}'
        values: 50x30
      - series: 'etwmeter_otlp_retries_total{job="etwmeter",instance="a",signal="spans"}'
        values: 0+2x30
      - series: 'etwmeter_otlp_delivered_total{job="etwmeter",instance="a",signal="spans"}'
        values: 700x30
    alert_rule_test:
      - alertname: EtwmeterExportStalled
        eval_time: 8m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, signal: spans, severity: warning}
            exp_annotations:
              summary: >-
                a cannot deliver spans over OTLP
              description: >-
                They wait in its queue. `etwmeter doctor` tests the endpoint.

  - name: EtwmeterExportStalled is quiet while retries succeed
    input_series:
      - series: 'etwmeter_otlp_queued{job="etwmeter",instance="a",signal="spans"}'
        values: 50x30
      - series: 'etwmeter_otlp_retries_total{job="etwmeter",instance="a",signal="spans"}'
        values: 0+2x30
      - series: 'etwmeter_otlp_delivered_total{job="etwmeter",instance="a",signal="spans"}'
        values: 0+50x30
    alert_rule_test:
      - {alertname: EtwmeterExportStalled, eval_time: 8m, exp_alerts: []}
      - {alertname: EtwmeterExportStalled, eval_time: 20m, exp_alerts: []}

  - name: EtwmeterExportLosing fires on a drop
    input_series:
      - series: 'etwmeter_otlp_dropped_total{job="etwmeter",instance="a",signal="metrics",reason="queue_full"}'
        values: 0 0 5x20
      - series: 'etwmeter_otlp_dropped_total{job="etwmeter",instance="a",signal="metrics",reason="superseded"}'
        values: 0+9x30
      - series: 'etwmeter_otlp_rejected_total{job="etwmeter",instance="a",signal="metrics"}'
        values: 0x22
    alert_rule_test:
      - alertname: EtwmeterExportLosing
        eval_time: 3m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, signal: metrics, severity: warning}
            exp_annotations:
              summary: >-
                a has lost metrics on the way to OTLP
              description: >-
                The receiver refused them, or the queue gave them up. The log says which.

  - name: EtwmeterExportLosing fires on a rejection
    input_series:
      - series: 'etwmeter_otlp_dropped_total{job="etwmeter",instance="a",signal="metrics",reason="queue_full"}'
        values: 0x22
      - series: 'etwmeter_otlp_dropped_total{job="etwmeter",instance="a",signal="metrics",reason="superseded"}'
        values: 0+9x30
      - series: 'etwmeter_otlp_rejected_total{job="etwmeter",instance="a",signal="metrics"}'
        values: 0 0 5x20
    alert_rule_test:
      - alertname: EtwmeterExportLosing
        eval_time: 3m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, signal: metrics, severity: warning}
            exp_annotations:
              summary: >-
                a has lost metrics on the way to OTLP
              description: >-
                The receiver refused them, or the queue gave them up. The log says which.

  - name: EtwmeterExportLosing is quiet for superseded metrics and old losses
    input_series:
      - series: 'etwmeter_otlp_dropped_total{job="etwmeter",instance="a",signal="metrics",reason="queue_full"}'
        values: 5x20
      - series: 'etwmeter_otlp_dropped_total{job="etwmeter",instance="a",signal="metrics",reason="superseded"}'
        values: 0+9x30
      - series: 'etwmeter_otlp_rejected_total{job="etwmeter",instance="a",signal="metrics"}'
        values: 5x20
    alert_rule_test:
      - {alertname: EtwmeterExportLosing, eval_time: 3m, exp_alerts: []}
      - {alertname: EtwmeterExportLosing, eval_time: 15m, exp_alerts: []}

  - name: EtwmeterReloadFailed fires
    input_series:
      - series: 'etwmeter_config_last_reload_successful{job="etwmeter",instance="a"}'
        values: 1 0x10
    alert_rule_test:
      - alertname: EtwmeterReloadFailed
        eval_time: 7m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, severity: warning}
            exp_annotations:
              summary: >-
                a refused its new configuration
              description: >-
                The old one runs, but the next start may fail. `etwmeter service status` shows the
                mistake.

  - name: EtwmeterReloadFailed is quiet when the file is mended
    input_series:
      - series: 'etwmeter_config_last_reload_successful{job="etwmeter",instance="a"}'
        values: 1 0 0 1x10
    alert_rule_test:
      - {alertname: EtwmeterReloadFailed, eval_time: 2m, exp_alerts: []}
      - {alertname: EtwmeterReloadFailed, eval_time: 7m, exp_alerts: []}
