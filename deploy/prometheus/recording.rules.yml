# What the alerts and the fleet-wide dashboards read. A name is LEVEL:METRIC:OPERATION. The levels
# that start with `instance` keep a host's own labels, and no buckets.
groups:
  - name: etwmeter-agent-recording
    rules:
      - record: instance_session:etwmeter_events:rate5m
        expr: rate(etwmeter_events_total{job="etwmeter"}[5m])
      - record: instance_session_cause:etwmeter_events_lost:rate5m
        expr: rate(etwmeter_session_events_lost_total{job="etwmeter"}[5m])
        labels: {cause: etw}
      - record: instance_session_cause:etwmeter_events_lost:rate5m
        expr: rate(etwmeter_events_dropped_total{job="etwmeter"}[5m])
        labels: {cause: queue}
      - record: instance_session_cause:etwmeter_events_lost:rate5m
        expr: rate(etwmeter_events_oversized_total{job="etwmeter"}[5m])
        labels: {cause: oversized}
      - record: instance_session:etwmeter_events_lost:ratio_rate5m
        expr: |
          sum without (cause) (instance_session_cause:etwmeter_events_lost:rate5m)
          / (sum without (cause) (instance_session_cause:etwmeter_events_lost:rate5m)
             + instance_session:etwmeter_events:rate5m > 0)
      - record: instance:etwmeter_cpu_seconds:rate5m
        expr: rate(etwmeter_cpu_seconds_total{job="etwmeter"}[5m])
      - record: instance_signal:etwmeter_otlp_lost:rate5m
        expr: |
          sum without (reason)
            (rate(etwmeter_otlp_dropped_total{job="etwmeter", reason!="superseded"}[5m]))
          + rate(etwmeter_otlp_rejected_total{job="etwmeter"}[5m])
      - record: job_signal:etwmeter_otlp_delivered:rate5m
        expr: sum by (job, signal) (rate(etwmeter_otlp_delivered_total{job="etwmeter"}[5m]))
      - record: job:etwmeter_events:rate5m
        expr: sum by (job) (instance_session:etwmeter_events:rate5m)
      - record: job_cause:etwmeter_events_lost:rate5m
        expr: sum by (job, cause) (instance_session_cause:etwmeter_events_lost:rate5m)
      - record: job_signal:etwmeter_otlp_lost:rate5m
        expr: sum by (job, signal) (instance_signal:etwmeter_otlp_lost:rate5m)
      - record: job_version:etwmeter_build_info:count
        expr: count by (job, version) (etwmeter_build_info{job="etwmeter"})
      - record: job_pack:etwmeter_pack_up:sum
        expr: sum by (job, pack) (etwmeter_pack_up{job="etwmeter"})

  - name: etwmeter-host-recording
    rules:
      - record: instance_resource:windows_hardware:amount
        expr: system_cpu_logical_count{job="etwmeter"}
        labels: {resource: processors}
      - record: instance_resource:windows_hardware:amount
        expr: system_memory_limit_bytes{job="etwmeter"}
        labels: {resource: memory}
      - record: instance_resource:windows_hardware:amount
        expr: count without (system_device, windows_disk_model) (windows_disk_info{job="etwmeter"})
        labels: {resource: disks}
      - record: instance_program:windows_registry_writes:rate5m
        expr: |
          sum without (windows_registry_operation, error_type)
            (rate(windows_registry_operations_total{job="etwmeter",
                    windows_registry_operation!~"open_key|query_value"}[5m]))

  - name: etwmeter-http-recording
    rules:
      - record: instance_pool:http_server_requests:rate5m
        expr: |
          sum without (http_request_method, http_response_status_code, url_scheme, error_type,
                       iis_site_id)
            (rate(http_server_request_duration_seconds_count{job="etwmeter"}[5m]))
      # A pool that has had no 5xx has no such series, and gets a zero.
      - record: instance_pool:http_server_5xx:rate5m
        expr: |
          sum without (http_request_method, http_response_status_code, url_scheme, error_type,
                       iis_site_id)
            (rate(http_server_request_duration_seconds_count{job="etwmeter",
                    http_response_status_code=~"5.."}[5m]))
          or 0 * instance_pool:http_server_requests:rate5m
      - record: instance_pool:http_server_request_duration_seconds:mean5m
        expr: |
          sum without (http_request_method, http_response_status_code, url_scheme, error_type,
                       iis_site_id)
            (rate(http_server_request_duration_seconds_sum{job="etwmeter"}[5m]))
          / (instance_pool:http_server_requests:rate5m > 0)
      - record: job_pool_status:http_server_requests:rate5m
        expr: |
          sum by (job, iis_app_pool, http_response_status_code, error_type)
            (rate(http_server_request_duration_seconds_count{job="etwmeter"}[5m]))
      - record: job_pool:http_server_request_duration_seconds_bucket:rate5m
        expr: |
          sum by (job, iis_app_pool, le)
            (rate(http_server_request_duration_seconds_bucket{job="etwmeter"}[5m]))
      - record: job_pool:http_server_active_requests:sum
        expr: sum by (job, iis_app_pool) (http_server_active_requests{job="etwmeter"})

  - name: etwmeter-dotnet-recording
    rules:
      - record: instance_program:dotnet_gc_pause_time_seconds:rate5m
        expr: rate(dotnet_gc_pause_time_seconds_total{job="etwmeter"}[5m])
      - record: job_program:dotnet_gc_pause_time_seconds:max_rate5m
        expr: |
          max by (job, process_executable_name)
            (instance_program:dotnet_gc_pause_time_seconds:rate5m)
      - record: job_program:windows_dotnet_gc_pause_duration_seconds_bucket:rate5m
        expr: |
          sum by (job, process_executable_name, le)
            (rate(windows_dotnet_gc_pause_duration_seconds_bucket{job="etwmeter"}[5m]))
      - record: job_program_generation:dotnet_gc_collections:rate5m
        expr: |
          sum by (job, process_executable_name, dotnet_gc_heap_generation)
            (rate(dotnet_gc_collections_total{job="etwmeter"}[5m]))
      - record: job_program_generation:dotnet_gc_heap_size_bytes:sum
        expr: |
          sum by (job, process_executable_name, dotnet_gc_heap_generation)
            (dotnet_gc_last_collection_heap_size_bytes{job="etwmeter"})
      - record: job_program_type:dotnet_exceptions:rate5m
        expr: |
          sum by (job, process_executable_name, error_type)
            (rate(dotnet_exceptions_total{job="etwmeter"}[5m]))
      - record: job_program:dotnet_monitor_lock_contentions:rate5m
        expr: |
          sum by (job, process_executable_name)
            (rate(dotnet_monitor_lock_contentions_total{job="etwmeter"}[5m]))
      - record: job_program:windows_dotnet_thread_pool_starvations:rate5m
        expr: |
          sum by (job, process_executable_name)
            (rate(windows_dotnet_thread_pool_starvations_total{job="etwmeter"}[5m]))
