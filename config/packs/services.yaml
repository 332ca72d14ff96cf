# The Service Control Manager's event 7036 tells the same in localized text, and is not used.
pack: services
tier: always
help: State changes and start times of Windows services.

providers:
  scm: Microsoft-Windows-Services

maps:
  state:
    {1: stopped, 2: starting, 3: stopping, 4: running, 5: continuing, 6: pausing, 7: paused}

tables:
  # A service reports a pending state again at each step of its progress, which is no change. Steps
  # run in the order written, so the first table gets the state before the second forgets it.
  service_before:
    max: 2048
    put:
      from: scm/105
      key: &name lower(ServiceName)
      set: {state: "service_now[lower(ServiceName)].state"}
  service_now:
    max: 2048
    put: {from: scm/105, key: *name, set: {state: CurrentState}}

spans:
  start:
    key: *name
    timeout: 30m
    max: 512
    start:
      from: scm/105
      if: CurrentState == 2 && service_before[lower(ServiceName)].state != 2
      set: {name: *name}
    stop: {from: scm/105, if: CurrentState == 4}
    drop: {from: scm/105, if: "CurrentState in [1, 3]"}

metrics:
  - counter: windows.service.transitions
    unit: "{transition}"
    help: Times that a service entered a state.
    from: scm/105
    if: service_before[lower(ServiceName)].state != CurrentState
    labels:
      windows.service.name: *name
      windows.service.state: state[CurrentState] ?? str(CurrentState)
    top: {windows.service.name: 40}
    max: 400

  - histogram: windows.service.start.duration
    unit: s
    help: Time that a service took from starting to running.
    from: span/start
    value: $duration
    buckets: [100ms, 1s, 10s, 1m]
    labels: {windows.service.name: name}
    top: {windows.service.name: 20}
    max: 40

tests:
  - name: reports of progress neither count nor restart the clock
    events:
      - {from: scm/105, ServiceName: W3SVC, CurrentState: 2}
      - {from: scm/105, $time: 1s, ServiceName: W3SVC, CurrentState: 2}
      - {from: scm/105, ServiceName: Spooler, CurrentState: 4}
      - {from: scm/105, $time: 3s, ServiceName: w3svc, CurrentState: 4}
    expect:
      - windows_service_transitions_total{windows_service_state="starting"} 1
      - windows_service_transitions_total{windows_service_state="running"} 2
      - windows_service_start_duration_seconds_sum{windows_service_name="w3svc"} 3
      - windows_service_start_duration_seconds_count 1

  - name: each start of a failing service counts, and only the last has a duration
    events:
      - {from: scm/105, ServiceName: App, CurrentState: 2}
      - {from: scm/105, $time: 10ms, ServiceName: App, CurrentState: 1}
      - {from: scm/105, $time: 20ms, ServiceName: App, CurrentState: 2}
      - {from: scm/105, $time: 50ms, ServiceName: App, CurrentState: 4}
    expect:
      - windows_service_transitions_total{windows_service_state="starting"} 2
      - windows_service_start_duration_seconds_sum 0.03

  - name: a start that failed is not ended by a later one that reports no progress
    events:
      - {from: scm/105, ServiceName: App, CurrentState: 2}
      - {from: scm/105, $time: 1s, ServiceName: App, CurrentState: 1}
      - {from: scm/105, $time: 1m, ServiceName: App, CurrentState: 4}
    expect:
      - windows_service_transitions_total 3
      - windows_service_start_duration_seconds_count 0

  - name: an unknown state keeps its number
    events: [{from: scm/105, ServiceName: App, CurrentState: 9}]
    expect:
      - windows_service_transitions_total{windows_service_state="9"} 1
