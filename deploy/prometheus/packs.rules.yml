# What the built-in packs find. An alert on a pack that a host does not run stays quiet there. One
# on a share needs a tenth of an operation a second, so that one failure on an idle host is none.
#
# A series begins with its first event, which increase() therefore misses. So the alerts on rare
# events take the whole value of a series that was not there 10 minutes ago, provided that its host
# was being scraped then. floor() takes off what increase() extrapolates.
groups:
  - name: etwmeter-always-on
    rules:
      - alert: WindowsProcessCrashing
        expr: |
          (windows_process_crashes_total{job="etwmeter"}
             unless windows_process_crashes_total{job="etwmeter"} offset 10m
             and on (job, instance) up{job="etwmeter"} offset 10m == 1
           or floor(increase(windows_process_crashes_total{job="etwmeter"}[10m]))
          ) > 3
        labels: {severity: warning, pack: process}
        annotations:
          summary: >-
            {{ $labels.process_executable_name }} crashed {{ $value }} times in 10 minutes on
            {{ $labels.instance }}

      - alert: WindowsDiskSlow
        expr: |
          histogram_quantile(0.99, sum without (windows_disk_operation)
            (rate(windows_disk_operation_duration_seconds_bucket{job="etwmeter"}[5m]))) > 0.05
          and sum without (windows_disk_operation)
            (rate(windows_disk_operation_duration_seconds_count{job="etwmeter"}[5m])) > 10
        for: 10m
        labels: {severity: warning, pack: disk}
        annotations:
          summary: >-
            Disk {{ $labels.system_device }} of {{ $labels.instance }} has a p99 of
            {{ $value | humanizeDuration }}

      # A name that does not exist is an answer, not a failure.
      - alert: WindowsDnsFailing
        expr: |
          sum without (dns_question_name, error_type, otel_metric_overflow)
              (rate(dns_lookup_duration_seconds_count{job="etwmeter",
                      error_type!~"|DNS_ERROR_RCODE_NAME_ERROR"}[5m]))
          / (sum without (dns_question_name, error_type, otel_metric_overflow)
              (rate(dns_lookup_duration_seconds_count{job="etwmeter"}[5m])) > 0.1)
          > 0.02
        for: 5m
        labels: {severity: warning, pack: dns}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the name lookups on {{ $labels.instance }} fail

      - alert: WindowsPagingStalls
        expr: |
          rate(windows_paging_fault_duration_seconds_sum{job="etwmeter"}[5m]) > 0.5
        for: 10m
        labels: {severity: warning, pack: memory}
        annotations:
          summary: >-
            Threads on {{ $labels.instance }} wait {{ $value | humanizeDuration }} a second for hard
            page faults

      - alert: WindowsServiceRestarting
        expr: |
          (windows_service_transitions_total{job="etwmeter",
               windows_service_state="starting", windows_service_name!="other"}
             unless windows_service_transitions_total{job="etwmeter",
               windows_service_state="starting", windows_service_name!="other"} offset 10m
             and on (job, instance) up{job="etwmeter"} offset 10m == 1
           or floor(increase(windows_service_transitions_total{job="etwmeter",
               windows_service_state="starting", windows_service_name!="other"}[10m]))
          ) >= 3
        labels: {severity: warning, pack: services}
        annotations:
          summary: >-
            The service {{ $labels.windows_service_name }} started {{ $value }} times in 10 minutes
            on {{ $labels.instance }}

      - alert: WindowsSmbRequestExpired
        expr: |
          (windows_smb_client_failures_total{job="etwmeter",
               windows_smb_failure="request_expired"}
             unless windows_smb_client_failures_total{job="etwmeter",
               windows_smb_failure="request_expired"} offset 10m
             and on (job, instance) up{job="etwmeter"} offset 10m == 1
           or increase(windows_smb_client_failures_total{job="etwmeter",
               windows_smb_failure="request_expired"}[10m])
          ) > 0
        labels: {severity: warning, pack: smb}
        annotations:
          summary: >-
            A request from {{ $labels.instance }} to the file server {{ $labels.server_address }}
            expired

      - alert: WindowsTlsCertificateRefused
        expr: |
          (windows_tls_alerts_total{job="etwmeter",
               windows_tls_alert_code=~"45|48"}
             unless windows_tls_alerts_total{job="etwmeter",
               windows_tls_alert_code=~"45|48"} offset 10m
             and on (job, instance) up{job="etwmeter"} offset 10m == 1
           or increase(windows_tls_alerts_total{job="etwmeter",
               windows_tls_alert_code=~"45|48"}[10m])
          ) > 0
        labels: {severity: warning, pack: tls}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.windows_tls_alert_direction }} TLS alert
            {{ $labels.windows_tls_alert_code }} (45 is an expired certificate, 48 an unknown
            authority)

  - name: etwmeter-by-role
    rules:
      - alert: WindowsHttpServerErrors
        expr: |
          instance_pool:http_server_5xx:rate5m / (instance_pool:http_server_requests:rate5m > 0.1)
          > 0.01
        for: 5m
        labels: {severity: critical, pack: httpsys}
        annotations:
          summary: >-
            The pool {{ $labels.iis_app_pool }} on {{ $labels.instance }} answers
            {{ $value | humanizePercentage }} of its requests with 5xx

      # HTTP.sys's reason is the error type. Those that blame a slow or departed client are left
      # out.
      - alert: WindowsHttpRequestRejected
        expr: |
          (http_server_request_duration_seconds_count{job="etwmeter",
               error_type!~"(?i)|5..|timeout|.*(cancel|client|connection_dropped|timer_).*"}
             unless http_server_request_duration_seconds_count{job="etwmeter",
               error_type!~"(?i)|5..|timeout|.*(cancel|client|connection_dropped|timer_).*"}
               offset 10m
             and on (job, instance) up{job="etwmeter"} offset 10m == 1
           or increase(http_server_request_duration_seconds_count{job="etwmeter",
               error_type!~"(?i)|5..|timeout|.*(cancel|client|connection_dropped|timer_).*"}[10m])
          ) > 0
        labels: {severity: warning, pack: httpsys}
        annotations:
          summary: >-
            HTTP.sys on {{ $labels.instance }} rejected a request as {{ $labels.error_type }},
            unseen by the application

      # Processes of one name add up.
      - alert: WindowsDotnetGcPauses
        expr: |
          instance_program:dotnet_gc_pause_time_seconds:rate5m > 0.1
        for: 10m
        labels: {severity: warning, pack: dotnet}
        annotations:
          summary: >-
            {{ $labels.process_executable_name }} on {{ $labels.instance }} is paused for garbage
            collection {{ $value | humanizePercentage }} of the time

      - alert: WindowsDotnetThreadPoolStarved
        expr: |
          (windows_dotnet_thread_pool_starvations_total{job="etwmeter"}
             unless windows_dotnet_thread_pool_starvations_total{job="etwmeter"} offset 10m
             and on (job, instance) up{job="etwmeter"} offset 10m == 1
           or floor(increase(windows_dotnet_thread_pool_starvations_total{job="etwmeter"}[10m]))
          ) >= 3
        labels: {severity: warning, pack: dotnet}
        annotations:
          summary: >-
            The thread pool of {{ $labels.process_executable_name }} on {{ $labels.instance }}
            starved {{ $value }} times in 10 minutes

      - alert: WindowsTcpConnectsFailing
        expr: |
          sum without (error_type)
              (rate(windows_tcp_connect_duration_seconds_count{job="etwmeter",
                      error_type!=""}[5m]))
          / (sum without (error_type)
              (rate(windows_tcp_connect_duration_seconds_count{job="etwmeter"}[5m])) > 0.1)
          > 0.05
        for: 5m
        labels: {severity: warning, pack: net}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the connections from {{ $labels.instance }} to port
            {{ $labels.server_port }} fail

      - alert: WindowsHttpClientErrors
        expr: |
          sum without (http_request_method, http_response_status_code, server_port,
                          error_type)
              (rate(http_client_request_duration_seconds_count{job="etwmeter",
                      error_type!=""}[5m]))
          / (sum without (http_request_method, http_response_status_code, server_port,
                          error_type)
              (rate(http_client_request_duration_seconds_count{job="etwmeter"}[5m])) > 0.1)
          > 0.05
        for: 5m
        labels: {severity: warning, pack: httpclient}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the requests from {{ $labels.instance }} to
            {{ $labels.server_address }} fail

      # Mute this in Alertmanager during your maintenance windows.
      - alert: WindowsDriverLoaded
        expr: |
          (windows_image_loads_total{job="etwmeter",
               process_executable_name="system"}
             unless windows_image_loads_total{job="etwmeter",
               process_executable_name="system"} offset 10m
             and on (job, instance) up{job="etwmeter"} offset 10m == 1
           or increase(windows_image_loads_total{job="etwmeter",
               process_executable_name="system"}[10m])
          ) > 0
        labels: {severity: info, pack: images}
        annotations:
          summary: >-
            {{ $labels.instance }} loaded a driver; the log record windows.driver.load names it

  - name: etwmeter-diagnostic
    rules:
      - alert: WindowsDiskFull
        expr: |
          (windows_file_operation_duration_seconds_count{job="etwmeter",
               error_type="STATUS_DISK_FULL"}
             unless windows_file_operation_duration_seconds_count{job="etwmeter",
               error_type="STATUS_DISK_FULL"} offset 10m
             and on (job, instance) up{job="etwmeter"} offset 10m == 1
           or increase(windows_file_operation_duration_seconds_count{job="etwmeter",
               error_type="STATUS_DISK_FULL"}[10m])
          ) > 0
        labels: {severity: critical, pack: file}
        annotations:
          summary: >-
            A file {{ $labels.windows_file_operation }} on {{ $labels.instance }} failed for lack of
            space

      - alert: WindowsSharingViolations
        expr: |
          rate(windows_file_operation_duration_seconds_count{job="etwmeter",
                 error_type="STATUS_SHARING_VIOLATION"}[5m]) > 1
          unless rate(windows_file_operation_duration_seconds_count{job="etwmeter",
                 error_type="STATUS_SHARING_VIOLATION"}[5m])
            <= 10 * rate(windows_file_operation_duration_seconds_count{job="etwmeter",
                 error_type="STATUS_SHARING_VIOLATION"}[1h] offset 30m)
          and on (job, instance) etwmeter_pack_up{job="etwmeter", pack="file"} offset 35m == 1
        for: 5m
        labels: {severity: warning, pack: file}
        annotations:
          summary: >-
            Sharing violations on {{ $labels.instance }} jumped to {{ $value | humanize }} a second

      - alert: WindowsCpuContended
        expr: |
          histogram_quantile(0.99,
            rate(windows_scheduler_ready_duration_seconds_bucket{job="etwmeter"}[5m])) > 0.01
        for: 10m
        labels: {severity: warning, pack: sched}
        annotations:
          summary: >-
            Threads on {{ $labels.instance }} wait for a processor with a p99 of
            {{ $value | humanizeDuration }}

      - alert: WindowsDriverDpcsSlow
        expr: |
          sum without (windows_interrupt_kind)
            (rate(windows_interrupt_duration_seconds_count{job="etwmeter",
                    windows_interrupt_kind=~".*dpc"}[5m]))
          - sum without (windows_interrupt_kind, le)
            (rate(windows_interrupt_duration_seconds_bucket{job="etwmeter",
                    windows_interrupt_kind=~".*dpc", le="0.001"}[5m]))
          > 0.1
        for: 10m
        labels: {severity: warning, pack: interrupts}
        annotations:
          summary: >-
            DPCs of {{ $labels.windows_driver_name }} on {{ $labels.instance }} take over 1 ms
            {{ $value | humanize }} times a second

      - alert: WindowsCpuInInterrupts
        expr: |
          sum without (windows_interrupt_kind)
            (rate(windows_interrupt_time_seconds_total{job="etwmeter"}[5m])) > 0.3
        for: 10m
        labels: {severity: warning, pack: interrupts}
        annotations:
          summary: >-
            Processor {{ $labels.cpu_logical_number }} of {{ $labels.instance }} spends
            {{ $value | humanizePercentage }} of its time in interrupts and DPCs

      # Any driver, since a name does not tell a filter. 100 samples a second are a tenth of a core.
      - alert: WindowsDriverBusy
        expr: |
          sum without (process_executable_name, cpu_mode)
            (rate(windows_cpu_samples_total{job="etwmeter", cpu_mode!="idle",
                    windows_module_name=~".+[.]sys"}[5m]))
          / ignoring (windows_module_name) group_left ()
            (sum without (process_executable_name, cpu_mode, windows_module_name,
                          otel_metric_overflow)
              (rate(windows_cpu_samples_total{job="etwmeter", cpu_mode!="idle"}[5m])) > 100)
          > 0.2
        for: 10m
        labels: {severity: warning, pack: profile}
        annotations:
          summary: >-
            The driver {{ $labels.windows_module_name }} takes {{ $value | humanizePercentage }} of
            the busy processor time of {{ $labels.instance }}

  # These read hours or days of samples.
  - name: etwmeter-history
    interval: 5m
    rules:
      # Firmware can reserve a little more memory from one boot to the next.
      - alert: WindowsHardwareShrank
        expr: |
          instance_resource:windows_hardware:amount
          < 0.98 * max_over_time(instance_resource:windows_hardware:amount[6h])
        labels: {severity: warning, pack: host}
        annotations:
          summary: >-
            {{ $labels.instance }} came back with less than it had: {{ $labels.resource }}

      - alert: WindowsRegistryWritesHigh
        expr: |
          instance_program:windows_registry_writes:rate5m > 10
          and instance_program:windows_registry_writes:rate5m
            > 10 * avg_over_time(instance_program:windows_registry_writes:rate5m[1w] offset 1h)
        for: 10m
        labels: {severity: warning, pack: registry}
        annotations:
          summary: >-
            {{ $labels.process_executable_name }} on {{ $labels.instance }} writes to the registry
            at over ten times its weekly norm
