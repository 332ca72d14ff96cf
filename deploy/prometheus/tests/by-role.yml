# promtool test rules by-role.yml. Each series has a sample a minute.
rule_files: [../recording.rules.yml, ../packs.rules.yml]

tests:
  - name: WindowsHttpServerErrors fires
    input_series:
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",iis_app_pool="Shop",http_response_status_code="200"}'
        values: 0+98x30
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",iis_app_pool="Shop",http_response_status_code="503",error_type="503"}'
        values: 0+2x30
    alert_rule_test:
      - alertname: WindowsHttpServerErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, iis_app_pool: Shop, severity: critical, pack: httpsys}
            exp_annotations:
              summary: >-
                The pool Shop on a answers 2% of its requests with 5xx

  - name: WindowsHttpServerErrors is quiet for 4xx, few 5xx and an application's own metric
    input_series:
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",iis_app_pool="Shop",http_response_status_code="200"}'
        values: 0+900x30
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",iis_app_pool="Shop",http_response_status_code="404"}'
        values: 0+95x30
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",iis_app_pool="Shop",http_response_status_code="500",error_type="500"}'
        values: 0+5x30
      - series: 'http_server_request_duration_seconds_count{job="shop",instance="a",http_response_status_code="500"}'
        values: 0+99x30
    alert_rule_test:
      - {alertname: WindowsHttpServerErrors, eval_time: 12m, exp_alerts: []}

  - name: WindowsHttpRequestRejected fires for a series that did not exist
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",error_type="QueueFull"}'
        values: _x15 1x20
    alert_rule_test:
      - alertname: WindowsHttpRequestRejected
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, error_type: QueueFull, severity: warning, pack: httpsys}
            exp_annotations:
              summary: >-
                HTTP.sys on a rejected a request as QueueFull, unseen by the application

  - name: WindowsHttpRequestRejected fires for a series that grows
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",error_type="QueueFull"}'
        values: 7x14 8x20
    alert_rule_test:
      - alertname: WindowsHttpRequestRejected
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, error_type: QueueFull, severity: warning, pack: httpsys}
            exp_annotations:
              summary: >-
                HTTP.sys on a rejected a request as QueueFull, unseen by the application

  - name: WindowsHttpRequestRejected is quiet when a host is first scraped
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: _x15 1x20
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",error_type="QueueFull"}'
        values: _x15 50x20
    alert_rule_test:
      - {alertname: WindowsHttpRequestRejected, eval_time: 15m, exp_alerts: []}
      - {alertname: WindowsHttpRequestRejected, eval_time: 16m, exp_alerts: []}
      - {alertname: WindowsHttpRequestRejected, eval_time: 24m, exp_alerts: []}
      - {alertname: WindowsHttpRequestRejected, eval_time: 25m, exp_alerts: []}
      - {alertname: WindowsHttpRequestRejected, eval_time: 26m, exp_alerts: []}

  - name: WindowsHttpRequestRejected is quiet when a host is scraped again
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x4 0x14 1x20
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",error_type="QueueFull"}'
        values: 50x4 stale _x14 50x20
    alert_rule_test:
      - {alertname: WindowsHttpRequestRejected, eval_time: 20m, exp_alerts: []}
      - {alertname: WindowsHttpRequestRejected, eval_time: 21m, exp_alerts: []}
      - {alertname: WindowsHttpRequestRejected, eval_time: 29m, exp_alerts: []}
      - {alertname: WindowsHttpRequestRejected, eval_time: 30m, exp_alerts: []}
      - {alertname: WindowsHttpRequestRejected, eval_time: 31m, exp_alerts: []}

  - name: WindowsHttpRequestRejected is quiet for answers and departed clients
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",error_type="500"}'
        values: 0+1x30
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",error_type="timeout"}'
        values: 0+1x30
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",error_type="Request_Cancelled"}'
        values: 0+1x30
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a",error_type="Connection_Dropped"}'
        values: 0+1x30
      - series: 'http_server_request_duration_seconds_count{job="etwmeter",instance="a"}'
        values: 0+1x30
    alert_rule_test:
      - {alertname: WindowsHttpRequestRejected, eval_time: 16m, exp_alerts: []}

  - name: WindowsDotnetGcPauses fires
    input_series:
      - series: 'dotnet_gc_pause_time_seconds_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: 0+12x30
    alert_rule_test:
      - alertname: WindowsDotnetGcPauses
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, process_executable_name: app.exe, severity: warning,
               pack: dotnet}
            exp_annotations:
              summary: >-
                app.exe on a is paused for garbage collection 20% of the time

  - name: WindowsDotnetGcPauses is quiet
    input_series:
      - series: 'dotnet_gc_pause_time_seconds_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: 0+5x30
    alert_rule_test:
      - {alertname: WindowsDotnetGcPauses, eval_time: 16m, exp_alerts: []}

  - name: WindowsDotnetThreadPoolStarved fires for a series that did not exist
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_dotnet_thread_pool_starvations_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: _x15 3x20
    alert_rule_test:
      - alertname: WindowsDotnetThreadPoolStarved
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, process_executable_name: app.exe, severity: warning,
               pack: dotnet}
            exp_annotations:
              summary: >-
                The thread pool of app.exe on a starved 3 times in 10 minutes

  - name: WindowsDotnetThreadPoolStarved fires for a series that grows
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_dotnet_thread_pool_starvations_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: 7x14 10x20
    alert_rule_test:
      - alertname: WindowsDotnetThreadPoolStarved
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, process_executable_name: app.exe, severity: warning,
               pack: dotnet}
            exp_annotations:
              summary: >-
                The thread pool of app.exe on a starved 3 times in 10 minutes

  - name: WindowsDotnetThreadPoolStarved is quiet when a host is first scraped
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: _x15 1x20
      - series: 'windows_dotnet_thread_pool_starvations_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: _x15 50x20
    alert_rule_test:
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 15m, exp_alerts: []}
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 16m, exp_alerts: []}
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 24m, exp_alerts: []}
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 25m, exp_alerts: []}
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 26m, exp_alerts: []}

  - name: WindowsDotnetThreadPoolStarved is quiet when a host is scraped again
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x4 0x14 1x20
      - series: 'windows_dotnet_thread_pool_starvations_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: 50x4 stale _x14 50x20
    alert_rule_test:
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 20m, exp_alerts: []}
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 21m, exp_alerts: []}
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 29m, exp_alerts: []}
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 30m, exp_alerts: []}
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 31m, exp_alerts: []}

  - name: WindowsDotnetThreadPoolStarved is quiet for two times
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_dotnet_thread_pool_starvations_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: 7x14 9x20
    alert_rule_test:
      - {alertname: WindowsDotnetThreadPoolStarved, eval_time: 16m, exp_alerts: []}

  - name: WindowsTcpConnectsFailing fires
    input_series:
      - series: 'windows_tcp_connect_duration_seconds_count{job="etwmeter",instance="a",server_port="1433"}'
        values: 0+90x30
      - series: 'windows_tcp_connect_duration_seconds_count{job="etwmeter",instance="a",error_type="STATUS_CONNECTION_REFUSED",server_port="1433"}'
        values: 0+10x30
    alert_rule_test:
      - alertname: WindowsTcpConnectsFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, server_port: "1433", severity: warning, pack: net}
            exp_annotations:
              summary: >-
                10% of the connections from a to port 1433 fail

  - name: WindowsTcpConnectsFailing is quiet
    input_series:
      - series: 'windows_tcp_connect_duration_seconds_count{job="etwmeter",instance="a",server_port="1433"}'
        values: 0+96x30
      - series: 'windows_tcp_connect_duration_seconds_count{job="etwmeter",instance="a",error_type="STATUS_CONNECTION_REFUSED",server_port="1433"}'
        values: 0+4x30
    alert_rule_test:
      - {alertname: WindowsTcpConnectsFailing, eval_time: 12m, exp_alerts: []}

  - name: WindowsHttpClientErrors fires
    input_series:
      - series: 'http_client_request_duration_seconds_count{job="etwmeter",instance="a",server_address="api.test"}'
        values: 0+90x30
      - series: 'http_client_request_duration_seconds_count{job="etwmeter",instance="a",error_type="503",server_address="api.test"}'
        values: 0+10x30
    alert_rule_test:
      - alertname: WindowsHttpClientErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, server_address: api.test, severity: warning,
               pack: httpclient}
            exp_annotations:
              summary: >-
                10% of the requests from a to api.test fail

  - name: WindowsHttpClientErrors is quiet
    input_series:
      - series: 'http_client_request_duration_seconds_count{job="etwmeter",instance="a",server_address="api.test"}'
        values: 0+96x30
      - series: 'http_client_request_duration_seconds_count{job="etwmeter",instance="a",error_type="503",server_address="api.test"}'
        values: 0+4x30
    alert_rule_test:
      - {alertname: WindowsHttpClientErrors, eval_time: 12m, exp_alerts: []}

  - name: WindowsDriverLoaded fires for a series that did not exist
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_image_loads_total{job="etwmeter",instance="a",process_executable_name="system"}'
        values: _x15 1x20
    alert_rule_test:
      - alertname: WindowsDriverLoaded
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, process_executable_name: system, severity: info,
               pack: images}
            exp_annotations:
              summary: >-
                a loaded a driver; the log record windows.driver.load names it

  - name: WindowsDriverLoaded fires for a series that grows
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_image_loads_total{job="etwmeter",instance="a",process_executable_name="system"}'
        values: 7x14 8x20
    alert_rule_test:
      - alertname: WindowsDriverLoaded
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, process_executable_name: system, severity: info,
               pack: images}
            exp_annotations:
              summary: >-
                a loaded a driver; the log record windows.driver.load names it

  - name: WindowsDriverLoaded is quiet when a host is first scraped
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: _x15 1x20
      - series: 'windows_image_loads_total{job="etwmeter",instance="a",process_executable_name="system"}'
        values: _x15 50x20
    alert_rule_test:
      - {alertname: WindowsDriverLoaded, eval_time: 15m, exp_alerts: []}
      - {alertname: WindowsDriverLoaded, eval_time: 16m, exp_alerts: []}
      - {alertname: WindowsDriverLoaded, eval_time: 24m, exp_alerts: []}
      - {alertname: WindowsDriverLoaded, eval_time: 25m, exp_alerts: []}
      - {alertname: WindowsDriverLoaded, eval_time: 26m, exp_alerts: []}

  - name: WindowsDriverLoaded is quiet when a host is scraped again
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x4 0x14 1x20
      - series: 'windows_image_loads_total{job="etwmeter",instance="a",process_executable_name="system"}'
        values: 50x4 stale _x14 50x20
    alert_rule_test:
      - {alertname: WindowsDriverLoaded, eval_time: 20m, exp_alerts: []}
      - {alertname: WindowsDriverLoaded, eval_time: 21m, exp_alerts: []}
      - {alertname: WindowsDriverLoaded, eval_time: 29m, exp_alerts: []}
      - {alertname: WindowsDriverLoaded, eval_time: 30m, exp_alerts: []}
      - {alertname: WindowsDriverLoaded, eval_time: 31m, exp_alerts: []}

  - name: WindowsDriverLoaded is quiet for libraries
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_image_loads_total{job="etwmeter",instance="a",process_executable_name="app.exe"}'
        values: 0+9x30
    alert_rule_test:
      - {alertname: WindowsDriverLoaded, eval_time: 16m, exp_alerts: []}
