# promtool test rules diagnostic.yml. Each series has a sample a minute.
rule_files: [../recording.rules.yml, ../packs.rules.yml]

tests:
  - name: WindowsDiskFull fires for a series that did not exist
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_file_operation_duration_seconds_count{job="etwmeter",instance="a",windows_file_operation="write",error_type="STATUS_DISK_FULL"}'
        values: _x15 1x20
    alert_rule_test:
      - alertname: WindowsDiskFull
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, windows_file_operation: write,
               error_type: STATUS_DISK_FULL, severity: critical, pack: file}
            exp_annotations:
              summary: >-
                A file write on a failed for lack of space

  - name: WindowsDiskFull fires for a series that grows
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_file_operation_duration_seconds_count{job="etwmeter",instance="a",windows_file_operation="write",error_type="STATUS_DISK_FULL"}'
        values: 7x14 8x20
    alert_rule_test:
      - alertname: WindowsDiskFull
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, windows_file_operation: write,
               error_type: STATUS_DISK_FULL, severity: critical, pack: file}
            exp_annotations:
              summary: >-
                A file write on a failed for lack of space

  - name: WindowsDiskFull is quiet when a host is first scraped
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: _x15 1x20
      - series: 'windows_file_operation_duration_seconds_count{job="etwmeter",instance="a",windows_file_operation="write",error_type="STATUS_DISK_FULL"}'
        values: _x15 50x20
    alert_rule_test:
      - {alertname: WindowsDiskFull, eval_time: 15m, exp_alerts: []}
      - {alertname: WindowsDiskFull, eval_time: 16m, exp_alerts: []}
      - {alertname: WindowsDiskFull, eval_time: 24m, exp_alerts: []}
      - {alertname: WindowsDiskFull, eval_time: 25m, exp_alerts: []}
      - {alertname: WindowsDiskFull, eval_time: 26m, exp_alerts: []}

  - name: WindowsDiskFull is quiet when a host is scraped again
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x4 0x14 1x20
      - series: 'windows_file_operation_duration_seconds_count{job="etwmeter",instance="a",windows_file_operation="write",error_type="STATUS_DISK_FULL"}'
        values: 50x4 stale _x14 50x20
    alert_rule_test:
      - {alertname: WindowsDiskFull, eval_time: 20m, exp_alerts: []}
      - {alertname: WindowsDiskFull, eval_time: 21m, exp_alerts: []}
      - {alertname: WindowsDiskFull, eval_time: 29m, exp_alerts: []}
      - {alertname: WindowsDiskFull, eval_time: 30m, exp_alerts: []}
      - {alertname: WindowsDiskFull, eval_time: 31m, exp_alerts: []}

  - name: WindowsDiskFull is quiet for other errors
    input_series:
      - series: 'up{job="etwmeter",instance="a"}'
        values: 1x40
      - series: 'windows_file_operation_duration_seconds_count{job="etwmeter",instance="a",error_type="STATUS_OBJECT_NAME_NOT_FOUND"}'
        values: 0+9x30
    alert_rule_test:
      - {alertname: WindowsDiskFull, eval_time: 16m, exp_alerts: []}

  - name: WindowsSharingViolations fires on a jump
    input_series:
      - series: 'etwmeter_pack_up{job="etwmeter",instance="a",pack="file"}'
        values: 1x120
      - series: 'windows_file_operation_duration_seconds_count{job="etwmeter",instance="a",error_type="STATUS_SHARING_VIOLATION"}'
        values: 0+6x99 900+300x20
    alert_rule_test:
      - alertname: WindowsSharingViolations
        eval_time: 112m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, error_type: STATUS_SHARING_VIOLATION, severity: warning,
               pack: file}
            exp_annotations:
              summary: >-
                Sharing violations on a jumped to 5 a second

  - name: WindowsSharingViolations fires on the first ones
    input_series:
      - series: 'etwmeter_pack_up{job="etwmeter",instance="a",pack="file"}'
        values: 1x120
      - series: 'windows_file_operation_duration_seconds_count{job="etwmeter",instance="a",error_type="STATUS_SHARING_VIOLATION"}'
        values: _x100 300+300x20
    alert_rule_test:
      - alertname: WindowsSharingViolations
        eval_time: 112m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, error_type: STATUS_SHARING_VIOLATION, severity: warning,
               pack: file}
            exp_annotations:
              summary: >-
                Sharing violations on a jumped to 5 a second

  - name: WindowsSharingViolations is quiet for a steady rate, also from the first scrape
    input_series:
      - series: 'etwmeter_pack_up{job="etwmeter",instance="a",pack="file"}'
        values: 1x120
      - series: 'windows_file_operation_duration_seconds_count{job="etwmeter",instance="a",error_type="STATUS_SHARING_VIOLATION"}'
        values: 0+300x120
    alert_rule_test:
      - {alertname: WindowsSharingViolations, eval_time: 12m, exp_alerts: []}
      - {alertname: WindowsSharingViolations, eval_time: 36m, exp_alerts: []}
      - {alertname: WindowsSharingViolations, eval_time: 41m, exp_alerts: []}
      - {alertname: WindowsSharingViolations, eval_time: 45m, exp_alerts: []}
      - {alertname: WindowsSharingViolations, eval_time: 112m, exp_alerts: []}

  - name: WindowsCpuContended fires
    input_series:
      - series: 'windows_scheduler_ready_duration_seconds_bucket{job="etwmeter",instance="a",le="0.0625"}'
        values: 0+980x30
      - series: 'windows_scheduler_ready_duration_seconds_bucket{job="etwmeter",instance="a",le="0.125"}'
        values: 0+1000x30
      - series: 'windows_scheduler_ready_duration_seconds_bucket{job="etwmeter",instance="a",le="+Inf"}'
        values: 0+1000x30
      - series: 'windows_scheduler_ready_duration_seconds_count{job="etwmeter",instance="a"}'
        values: 0+1000x30
    alert_rule_test:
      - alertname: WindowsCpuContended
        eval_time: 15m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, severity: warning, pack: sched}
            exp_annotations:
              summary: >-
                Threads on a wait for a processor with a p99 of 93.75ms

  - name: WindowsCpuContended is quiet
    input_series:
      - series: 'windows_scheduler_ready_duration_seconds_bucket{job="etwmeter",instance="a",le="0.0078125"}'
        values: 0+995x30
      - series: 'windows_scheduler_ready_duration_seconds_bucket{job="etwmeter",instance="a",le="0.125"}'
        values: 0+1000x30
      - series: 'windows_scheduler_ready_duration_seconds_bucket{job="etwmeter",instance="a",le="+Inf"}'
        values: 0+1000x30
      - series: 'windows_scheduler_ready_duration_seconds_count{job="etwmeter",instance="a"}'
        values: 0+1000x30
    alert_rule_test:
      - {alertname: WindowsCpuContended, eval_time: 15m, exp_alerts: []}

  - name: WindowsDriverDpcsSlow fires
    input_series:
      - series: 'windows_interrupt_duration_seconds_bucket{job="etwmeter",instance="a",le="0.001",windows_interrupt_kind="timer_dpc",windows_driver_name="ndis.sys"}'
        values: 0+880x30
      - series: 'windows_interrupt_duration_seconds_bucket{job="etwmeter",instance="a",le="+Inf",windows_interrupt_kind="timer_dpc",windows_driver_name="ndis.sys"}'
        values: 0+1000x30
      - series: 'windows_interrupt_duration_seconds_count{job="etwmeter",instance="a",windows_interrupt_kind="timer_dpc",windows_driver_name="ndis.sys"}'
        values: 0+1000x30
    alert_rule_test:
      - alertname: WindowsDriverDpcsSlow
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, windows_driver_name: ndis.sys, severity: warning,
               pack: interrupts}
            exp_annotations:
              summary: >-
                DPCs of ndis.sys on a take over 1 ms 2 times a second

  - name: WindowsDriverDpcsSlow is quiet for a rare one, and for interrupt routines
    input_series:
      - series: 'windows_interrupt_duration_seconds_bucket{job="etwmeter",instance="a",le="0.001",windows_interrupt_kind="dpc",windows_driver_name="ndis.sys"}'
        values: 0+999x30
      - series: 'windows_interrupt_duration_seconds_bucket{job="etwmeter",instance="a",le="+Inf",windows_interrupt_kind="dpc",windows_driver_name="ndis.sys"}'
        values: 0+1000x30
      - series: 'windows_interrupt_duration_seconds_count{job="etwmeter",instance="a",windows_interrupt_kind="dpc",windows_driver_name="ndis.sys"}'
        values: 0+1000x30
      - series: 'windows_interrupt_duration_seconds_bucket{job="etwmeter",instance="a",le="0.001",windows_interrupt_kind="isr",windows_driver_name="ndis.sys"}'
        values: 0+0x30
      - series: 'windows_interrupt_duration_seconds_bucket{job="etwmeter",instance="a",le="+Inf",windows_interrupt_kind="isr",windows_driver_name="ndis.sys"}'
        values: 0+1000x30
      - series: 'windows_interrupt_duration_seconds_count{job="etwmeter",instance="a",windows_interrupt_kind="isr",windows_driver_name="ndis.sys"}'
        values: 0+1000x30
    alert_rule_test:
      - {alertname: WindowsDriverDpcsSlow, eval_time: 16m, exp_alerts: []}

  - name: WindowsCpuInInterrupts fires
    input_series:
      - series: 'windows_interrupt_time_seconds_total{job="etwmeter",instance="a",cpu_logical_number="2",windows_interrupt_kind="dpc"}'
        values: 0+12x30
      - series: 'windows_interrupt_time_seconds_total{job="etwmeter",instance="a",cpu_logical_number="2",windows_interrupt_kind="isr"}'
        values: 0+12x30
    alert_rule_test:
      - alertname: WindowsCpuInInterrupts
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, cpu_logical_number: "2", severity: warning,
               pack: interrupts}
            exp_annotations:
              summary: >-
                Processor 2 of a spends 40% of its time in interrupts and DPCs

  - name: WindowsCpuInInterrupts is quiet when the time is spread
    input_series:
      - series: 'windows_interrupt_time_seconds_total{job="etwmeter",instance="a",cpu_logical_number="1",windows_interrupt_kind="dpc"}'
        values: 0+12x30
      - series: 'windows_interrupt_time_seconds_total{job="etwmeter",instance="a",cpu_logical_number="2",windows_interrupt_kind="dpc"}'
        values: 0+12x30
    alert_rule_test:
      - {alertname: WindowsCpuInInterrupts, eval_time: 16m, exp_alerts: []}

  - name: WindowsDriverBusy fires
    input_series:
      - series: 'windows_cpu_samples_total{job="etwmeter",instance="a",windows_module_name="av.sys",cpu_mode="system"}'
        values: 0+15000x30
      - series: 'windows_cpu_samples_total{job="etwmeter",instance="a",windows_module_name="app.dll",cpu_mode="user"}'
        values: 0+45000x30
      - series: 'windows_cpu_samples_total{job="etwmeter",instance="a",windows_module_name="ntoskrnl.exe",cpu_mode="idle"}'
        values: 0+900000x30
    alert_rule_test:
      - alertname: WindowsDriverBusy
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, windows_module_name: av.sys, severity: warning,
               pack: profile}
            exp_annotations:
              summary: >-
                The driver av.sys takes 25% of the busy processor time of a

  - name: WindowsDriverBusy is quiet for a small share, and on an idle host
    input_series:
      - series: 'windows_cpu_samples_total{job="etwmeter",instance="a",windows_module_name="av.sys",cpu_mode="system"}'
        values: 0+6000x30
      - series: 'windows_cpu_samples_total{job="etwmeter",instance="a",windows_module_name="app.dll",cpu_mode="user"}'
        values: 0+54000x30
      - series: 'windows_cpu_samples_total{job="etwmeter",instance="b",windows_module_name="av.sys",cpu_mode="system"}'
        values: 0+600x30
    alert_rule_test:
      - {alertname: WindowsDriverBusy, eval_time: 16m, exp_alerts: []}

  - name: WindowsRegistryWritesHigh fires
    input_series:
      - series: 'windows_registry_operations_total{job="etwmeter",instance="a",windows_registry_operation="set_value",process_executable_name="app.exe"}'
        values: 0+60x99 7200+1200x30
    alert_rule_test:
      - alertname: WindowsRegistryWritesHigh
        eval_time: 120m
        exp_alerts:
          - exp_labels:
              {job: etwmeter, instance: a, process_executable_name: app.exe, severity: warning,
               pack: registry}
            exp_annotations:
              summary: >-
                app.exe on a writes to the registry at over ten times its weekly norm

  - name: WindowsRegistryWritesHigh is quiet for a steady writer and for reads
    input_series:
      - series: 'windows_registry_operations_total{job="etwmeter",instance="a",windows_registry_operation="set_value",process_executable_name="app.exe"}'
        values: 0+1200x130
      - series: 'windows_registry_operations_total{job="etwmeter",instance="a",windows_registry_operation="query_value",process_executable_name="app.exe"}'
        values: 0+60x99 7200+90000x30
    alert_rule_test:
      - {alertname: WindowsRegistryWritesHigh, eval_time: 20m, exp_alerts: []}
      - {alertname: WindowsRegistryWritesHigh, eval_time: 120m, exp_alerts: []}
