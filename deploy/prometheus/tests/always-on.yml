# promtool test rules always-on.yml. Each series has a sample a minute.
rule_files: [../recording.rules.yml, ../packs.rules.yml]

tests:
  - name: WindowsProcessCrashing fires for a series that did not exist
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_process_crashes_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: _x15 4x20
    alert_rule_test:
      - alertname: WindowsProcessCrashing
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, process_executable_name: app.exe, severity: warning,
               pack: process}
            exp_annotations:
              summary: >-
                app.exe crashed 4 times in 10 minutes on a

  - name: WindowsProcessCrashing fires for a series that grows
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_process_crashes_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: 7x14 11x20
    alert_rule_test:
      - alertname: WindowsProcessCrashing
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, process_executable_name: app.exe, severity: warning,
               pack: process}
            exp_annotations:
              summary: >-
                app.exe crashed 4 times in 10 minutes on a

  - name: WindowsProcessCrashing is quiet when a host is first scraped
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: _x15 1x20
      - series: 'windows_process_crashes_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: _x15 50x20
    alert_rule_test:
      - {alertname: WindowsProcessCrashing, eval_time: 15m, exp_alerts: []}
      - {alertname: WindowsProcessCrashing, eval_time: 16m, exp_alerts: []}
      - {alertname: WindowsProcessCrashing, eval_time: 24m, exp_alerts: []}
      - {alertname: WindowsProcessCrashing, eval_time: 25m, exp_alerts: []}
      - {alertname: WindowsProcessCrashing, eval_time: 26m, exp_alerts: []}

  - name: WindowsProcessCrashing is quiet when a host is scraped again
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x4 0x14 1x20
      - series: 'windows_process_crashes_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: 50x4 stale _x14 50x20
    alert_rule_test:
      - {alertname: WindowsProcessCrashing, eval_time: 20m, exp_alerts: []}
      - {alertname: WindowsProcessCrashing, eval_time: 21m, exp_alerts: []}
      - {alertname: WindowsProcessCrashing, eval_time: 29m, exp_alerts: []}
      - {alertname: WindowsProcessCrashing, eval_time: 30m, exp_alerts: []}
      - {alertname: WindowsProcessCrashing, eval_time: 31m, exp_alerts: []}

  - name: WindowsProcessCrashing is quiet for three crashes
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_process_crashes_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: 7x14 10x20
      - series: 'windows_process_crashes_total{job="etwmeter",instance="a",process_executable_name="b.exe"}'
        values: _x15 3x20
    alert_rule_test:
      - {alertname: WindowsProcessCrashing, eval_time: 16m, exp_alerts: []}

  - name: WindowsDiskSlow fires
    input_series:
      - series: 'windows_disk_operation_duration_seconds_bucket{job="etwmeter",instance="a",le="0.0625",system_device="0",windows_disk_operation="read"}'
        values: 0+980x30
      - series: 'windows_disk_operation_duration_seconds_bucket{job="etwmeter",instance="a",le="0.125",system_device="0",windows_disk_operation="read"}'
        values: 0+1000x30
      - series: 'windows_disk_operation_duration_seconds_bucket{job="etwmeter",instance="a",le="+Inf",system_device="0",windows_disk_operation="read"}'
        values: 0+1000x30
      - series: 'windows_disk_operation_duration_seconds_count{job="etwmeter",instance="a",system_device="0",windows_disk_operation="read"}'
        values: 0+1000x30
    alert_rule_test:
      - alertname: WindowsDiskSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, system_device: "0", severity: warning, pack: disk}
            exp_annotations:
              summary: >-
                Disk 0 of a has a p99 of 93.75ms

  - name: WindowsDiskSlow is quiet for a fast disk and a nearly idle one
    input_series:
      - series: 'windows_disk_operation_duration_seconds_bucket{job="etwmeter",instance="a",le="0.03125",system_device="0",windows_disk_operation="read"}'
        values: 0+995x30
      - series: 'windows_disk_operation_duration_seconds_bucket{job="etwmeter",instance="a",le="0.125",system_device="0",windows_disk_operation="read"}'
        values: 0+1000x30
      - series: 'windows_disk_operation_duration_seconds_bucket{job="etwmeter",instance="a",le="+Inf",system_device="0",windows_disk_operation="read"}'
        values: 0+1000x30
      - series: 'windows_disk_operation_duration_seconds_count{job="etwmeter",instance="a",system_device="0",windows_disk_operation="read"}'
        values: 0+1000x30
      - series: 'windows_disk_operation_duration_seconds_bucket{job="etwmeter",instance="a",le="0.0625",system_device="1",windows_disk_operation="read"}'
        values: 0+0x30
      - series: 'windows_disk_operation_duration_seconds_bucket{job="etwmeter",instance="a",le="0.125",system_device="1",windows_disk_operation="read"}'
        values: 0+500x30
      - series: 'windows_disk_operation_duration_seconds_bucket{job="etwmeter",instance="a",le="+Inf",system_device="1",windows_disk_operation="read"}'
        values: 0+500x30
      - series: 'windows_disk_operation_duration_seconds_count{job="etwmeter",instance="a",system_device="1",windows_disk_operation="read"}'
        values: 0+500x30
    alert_rule_test:
      - {alertname: WindowsDiskSlow, eval_time: 15m, exp_alerts: []}

  - name: WindowsDnsFailing fires
    input_series:
      - series: 'dns_lookup_duration_seconds_count{job="etwmeter",instance="a",dns_question_name="a.test"}'
        values: 0+95x30
      - series: 'dns_lookup_duration_seconds_count{job="etwmeter",instance="a",dns_question_name="b.test",error_type="ERROR_TIMEOUT"}'
        values: 0+5x30
    alert_rule_test:
      - alertname: WindowsDnsFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, severity: warning, pack: dns}
            exp_annotations:
              summary: >-
                5% of the name lookups on a fail

  - name: WindowsDnsFailing is quiet for missing names and on an idle host
    input_series:
      - series: 'dns_lookup_duration_seconds_count{job="etwmeter",instance="a"}'
        values: 0+50x30
      - series: 'dns_lookup_duration_seconds_count{job="etwmeter",instance="a",error_type="DNS_ERROR_RCODE_NAME_ERROR"}'
        values: 0+49x30
      - series: 'dns_lookup_duration_seconds_count{job="etwmeter",instance="a",error_type="ERROR_TIMEOUT"}'
        values: 0+1x30
      - series: 'dns_lookup_duration_seconds_count{job="etwmeter",instance="b",error_type="ERROR_TIMEOUT"}'
        values: 0+1x30
    alert_rule_test:
      - {alertname: WindowsDnsFailing, eval_time: 12m, exp_alerts: []}

  - name: WindowsPagingStalls fires
    input_series:
      - series: 'windows_paging_fault_duration_seconds_sum{job="etwmeter",instance="a"}'
        values: 0+45x30
    alert_rule_test:
      - alertname: WindowsPagingStalls
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, severity: warning, pack: memory}
            exp_annotations:
              summary: >-
                Threads on a wait 750ms a second for hard page faults

  - name: WindowsPagingStalls is quiet
    input_series:
      - series: 'windows_paging_fault_duration_seconds_sum{job="etwmeter",instance="a"}'
        values: 0+27x30
    alert_rule_test:
      - {alertname: WindowsPagingStalls, eval_time: 16m, exp_alerts: []}

  - name: WindowsServiceRestarting fires for a series that did not exist
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_service_transitions_total{job="etwmeter",instance="a",windows_service_name="w3svc",windows_service_state="starting"}'
        values: _x15 3x20
    alert_rule_test:
      - alertname: WindowsServiceRestarting
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, windows_service_name: "w3svc",
               windows_service_state: starting, severity: warning, pack: services}
            exp_annotations:
              summary: >-
                The service w3svc started 3 times in 10 minutes on a

  - name: WindowsServiceRestarting fires for a series that grows
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_service_transitions_total{job="etwmeter",instance="a",windows_service_name="w3svc",windows_service_state="starting"}'
        values: 7x14 10x20
    alert_rule_test:
      - alertname: WindowsServiceRestarting
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, windows_service_name: "w3svc",
               windows_service_state: starting, severity: warning, pack: services}
            exp_annotations:
              summary: >-
                The service w3svc started 3 times in 10 minutes on a

  - name: WindowsServiceRestarting is quiet when a host is first scraped
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: _x15 1x20
      - series: 'windows_service_transitions_total{job="etwmeter",instance="a",windows_service_name="w3svc",windows_service_state="starting"}'
        values: _x15 50x20
    alert_rule_test:
      - {alertname: WindowsServiceRestarting, eval_time: 15m, exp_alerts: []}
      - {alertname: WindowsServiceRestarting, eval_time: 16m, exp_alerts: []}
      - {alertname: WindowsServiceRestarting, eval_time: 24m, exp_alerts: []}
      - {alertname: WindowsServiceRestarting, eval_time: 25m, exp_alerts: []}
      - {alertname: WindowsServiceRestarting, eval_time: 26m, exp_alerts: []}

  - name: WindowsServiceRestarting is quiet when a host is scraped again
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x4 0x14 1x20
      - series: 'windows_service_transitions_total{job="etwmeter",instance="a",windows_service_name="w3svc",windows_service_state="starting"}'
        values: 50x4 stale _x14 50x20
    alert_rule_test:
      - {alertname: WindowsServiceRestarting, eval_time: 20m, exp_alerts: []}
      - {alertname: WindowsServiceRestarting, eval_time: 21m, exp_alerts: []}
      - {alertname: WindowsServiceRestarting, eval_time: 29m, exp_alerts: []}
      - {alertname: WindowsServiceRestarting, eval_time: 30m, exp_alerts: []}
      - {alertname: WindowsServiceRestarting, eval_time: 31m, exp_alerts: []}

  - name: WindowsServiceRestarting is quiet for two starts, and for many services under one label
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_service_transitions_total{job="etwmeter",instance="a",windows_service_name="w3svc",windows_service_state="starting"}'
        values: _x15 2x20
      - series: 'windows_service_transitions_total{job="etwmeter",instance="a",windows_service_name="other",windows_service_state="starting"}'
        values: _x15 9x20
    alert_rule_test:
      - {alertname: WindowsServiceRestarting, eval_time: 16m, exp_alerts: []}

  - name: WindowsSmbRequestExpired fires for a series that did not exist
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_smb_client_failures_total{job="etwmeter",instance="a",server_address="fs",windows_smb_failure="request_expired"}'
        values: _x15 1x20
    alert_rule_test:
      - alertname: WindowsSmbRequestExpired
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, server_address: fs, windows_smb_failure: request_expired,
               severity: warning, pack: smb}
            exp_annotations:
              summary: >-
                A request from a to the file server fs expired

  - name: WindowsSmbRequestExpired fires for a series that grows
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_smb_client_failures_total{job="etwmeter",instance="a",server_address="fs",windows_smb_failure="request_expired"}'
        values: 7x14 8x20
    alert_rule_test:
      - alertname: WindowsSmbRequestExpired
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, server_address: fs, windows_smb_failure: request_expired,
               severity: warning, pack: smb}
            exp_annotations:
              summary: >-
                A request from a to the file server fs expired

  - name: WindowsSmbRequestExpired is quiet when a host is first scraped
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: _x15 1x20
      - series: 'windows_smb_client_failures_total{job="etwmeter",instance="a",server_address="fs",windows_smb_failure="request_expired"}'
        values: _x15 50x20
    alert_rule_test:
      - {alertname: WindowsSmbRequestExpired, eval_time: 15m, exp_alerts: []}
      - {alertname: WindowsSmbRequestExpired, eval_time: 16m, exp_alerts: []}
      - {alertname: WindowsSmbRequestExpired, eval_time: 24m, exp_alerts: []}
      - {alertname: WindowsSmbRequestExpired, eval_time: 25m, exp_alerts: []}
      - {alertname: WindowsSmbRequestExpired, eval_time: 26m, exp_alerts: []}

  - name: WindowsSmbRequestExpired is quiet when a host is scraped again
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x4 0x14 1x20
      - series: 'windows_smb_client_failures_total{job="etwmeter",instance="a",server_address="fs",windows_smb_failure="request_expired"}'
        values: 50x4 stale _x14 50x20
    alert_rule_test:
      - {alertname: WindowsSmbRequestExpired, eval_time: 20m, exp_alerts: []}
      - {alertname: WindowsSmbRequestExpired, eval_time: 21m, exp_alerts: []}
      - {alertname: WindowsSmbRequestExpired, eval_time: 29m, exp_alerts: []}
      - {alertname: WindowsSmbRequestExpired, eval_time: 30m, exp_alerts: []}
      - {alertname: WindowsSmbRequestExpired, eval_time: 31m, exp_alerts: []}

  - name: WindowsSmbRequestExpired is quiet for other failures
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_smb_client_failures_total{job="etwmeter",instance="a",windows_smb_failure="disconnected"}'
        values: 0+1x30
    alert_rule_test:
      - {alertname: WindowsSmbRequestExpired, eval_time: 16m, exp_alerts: []}

  - name: WindowsTlsCertificateRefused fires for a series that did not exist
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_tls_alerts_total{job="etwmeter",instance="a",windows_tls_alert_direction="received",windows_tls_alert_code="45"}'
        values: _x15 1x20
    alert_rule_test:
      - alertname: WindowsTlsCertificateRefused
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, windows_tls_alert_direction: received,
               windows_tls_alert_code: "45", severity: warning, pack: tls}
            exp_annotations:
              summary: >-
                a received TLS alert 45 (45 is an expired certificate, 48 an unknown authority)

  - name: WindowsTlsCertificateRefused fires for a series that grows
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_tls_alerts_total{job="etwmeter",instance="a",windows_tls_alert_direction="received",windows_tls_alert_code="45"}'
        values: 7x14 8x20
    alert_rule_test:
      - alertname: WindowsTlsCertificateRefused
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, windows_tls_alert_direction: received,
               windows_tls_alert_code: "45", severity: warning, pack: tls}
            exp_annotations:
              summary: >-
                a received TLS alert 45 (45 is an expired certificate, 48 an unknown authority)

  - name: WindowsTlsCertificateRefused is quiet when a host is first scraped
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: _x15 1x20
      - series: 'windows_tls_alerts_total{job="etwmeter",instance="a",windows_tls_alert_direction="received",windows_tls_alert_code="45"}'
        values: _x15 50x20
    alert_rule_test:
      - {alertname: WindowsTlsCertificateRefused, eval_time: 15m, exp_alerts: []}
      - {alertname: WindowsTlsCertificateRefused, eval_time: 16m, exp_alerts: []}
      - {alertname: WindowsTlsCertificateRefused, eval_time: 24m, exp_alerts: []}
      - {alertname: WindowsTlsCertificateRefused, eval_time: 25m, exp_alerts: []}
      - {alertname: WindowsTlsCertificateRefused, eval_time: 26m, exp_alerts: []}

  - name: WindowsTlsCertificateRefused is quiet when a host is scraped again
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x4 0x14 1x20
      - series: 'windows_tls_alerts_total{job="etwmeter",instance="a",windows_tls_alert_direction="received",windows_tls_alert_code="45"}'
        values: 50x4 stale _x14 50x20
    alert_rule_test:
      - {alertname: WindowsTlsCertificateRefused, eval_time: 20m, exp_alerts: []}
      - {alertname: WindowsTlsCertificateRefused, eval_time: 21m, exp_alerts: []}
      - {alertname: WindowsTlsCertificateRefused, eval_time: 29m, exp_alerts: []}
      - {alertname: WindowsTlsCertificateRefused, eval_time: 30m, exp_alerts: []}
      - {alertname: WindowsTlsCertificateRefused, eval_time: 31m, exp_alerts: []}

  - name: WindowsTlsCertificateRefused is quiet for other codes
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_tls_alerts_total{job="etwmeter",instance="a",windows_tls_alert_code="40"}'
        values: 0+1x30
    alert_rule_test:
      - {alertname: WindowsTlsCertificateRefused, eval_time: 16m, exp_alerts: []}

  - name: WindowsHardwareShrank fires for processors
    input_series:
      - series: 'system_cpu_logical_count{job="etwmeter",instance="a"}'
        values: 8x5 stale _x4 4x9
      - series: 'system_memory_limit_bytes{job="etwmeter",instance="a"}'
        values: 1000x20
      - series: 'windows_disk_info{job="etwmeter",instance="a",system_device="0"}'
        values: 1x20
      - series: 'windows_disk_info{job="etwmeter",instance="a",system_device="1"}'
        values: 1x20
    alert_rule_test:
      - alertname: WindowsHardwareShrank
        eval_time: 15m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, resource: processors, severity: warning, pack: host}
            exp_annotations:
              summary: >-
                a came back with less than it had: processors

  - name: WindowsHardwareShrank fires for memory
    input_series:
      - series: 'system_cpu_logical_count{job="etwmeter",instance="a"}'
        values: 8x20
      - series: 'system_memory_limit_bytes{job="etwmeter",instance="a"}'
        values: 1000x5 500x14
      - series: 'windows_disk_info{job="etwmeter",instance="a",system_device="0"}'
        values: 1x20
      - series: 'windows_disk_info{job="etwmeter",instance="a",system_device="1"}'
        values: 1x20
    alert_rule_test:
      - alertname: WindowsHardwareShrank
        eval_time: 15m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, resource: memory, severity: warning, pack: host}
            exp_annotations:
              summary: >-
                a came back with less than it had: memory

  - name: WindowsHardwareShrank fires for disks
    input_series:
      - series: 'system_cpu_logical_count{job="etwmeter",instance="a"}'
        values: 8x20
      - series: 'system_memory_limit_bytes{job="etwmeter",instance="a"}'
        values: 1000x20
      - series: 'windows_disk_info{job="etwmeter",instance="a",system_device="0"}'
        values: 1x20
      - series: 'windows_disk_info{job="etwmeter",instance="a",system_device="1"}'
        values: 1x5 stale
    alert_rule_test:
      - alertname: WindowsHardwareShrank
        eval_time: 15m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, resource: disks, severity: warning, pack: host}
            exp_annotations:
              summary: >-
                a came back with less than it had: disks

  - name: WindowsHardwareShrank is quiet for growth and for what firmware takes
    input_series:
      - series: 'system_cpu_logical_count{job="etwmeter",instance="a"}'
        values: 4x5 8x14
      - series: 'system_memory_limit_bytes{job="etwmeter",instance="a"}'
        values: 1000x5 995x14
      - series: 'windows_disk_info{job="etwmeter",instance="a",system_device="0"}'
        values: 1x20
      - series: 'windows_disk_info{job="etwmeter",instance="a",system_device="1"}'
        values: 1x20
    alert_rule_test:
      - {alertname: WindowsHardwareShrank, eval_time: 15m, exp_alerts: []}
