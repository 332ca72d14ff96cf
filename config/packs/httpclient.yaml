# .NET's managed client and most browsers use neither library. Of a URL only the host and port are
# kept, and the events that hold headers stay off.
pack: httpclient
tier: role
help: Outgoing requests through WinINet and WinHTTP.

params:
  slow: 1s # A request that takes this long, or fails, is exported as a span.
  trace_rate: 10 # The most spans to export in a second, for each library.

providers:
  inet: {name: Microsoft-Windows-WinINet, any: 0x3}
  # WinHTTP's own provider tells little but proxy discovery. This one carries its requests.
  webio: {name: Microsoft-Windows-WebIO, any: 0x1}

maps:
  known:
    {CONNECT: CONNECT, DELETE: DELETE, GET: GET, HEAD: HEAD, OPTIONS: OPTIONS, PATCH: PATCH,
     POST: POST, PUT: PUT, TRACE: TRACE}

# In 104 and 108, ConnectionHandle is the handle of the request.
tables:
  wininet_method:
    put:
      from: inet/104
      key: &request [$pid, ConnectionHandle]
      set: {method: "known[Verb == '' ? 'GET' : Verb] ?? '_OTHER'"}
    delete: &closed {from: inet/105, key: [$pid, HINTERNET]}
  wininet_server:
    put: {from: inet/108, key: *request, set: {host: lower(ServerName), port: ServerPort}}
    delete: *closed

spans:
  wininet:
    start:
      from: inet/200
      key: [$pid, HINTERNET]
      set:
        method: wininet_method[$pid, HINTERNET].method ?? '_OTHER'
        host: wininet_server[$pid, HINTERNET].host
        port: wininet_server[$pid, HINTERNET].port
    stop:
      - from: inet/203
        if: ResponseCode != 100 # The final response is still to come.
        key: [$pid, RequestHandle]
        set: {status: ResponseCode}
      # 997 says that an asynchronous request goes on.
      - {from: inet/202, if: Error != 997, key: [$pid, Handle], set: {failure: win32(Error)}}
    drop: *closed
    error: "failure ?? (status >= 400 ? str(status) : null)"
    trace:
      name: &name "method == '_OTHER' ? 'HTTP' : method"
      kind: client
      if: &notable $error != 'timeout' && ($duration >= param.slow || $error != null)
      rate: param.trace_rate
      attributes:
        http.request.method: method
        http.response.status_code: status
        server.address: host
        server.port: port

  # These events have no status code.
  winhttp:
    key: [$pid, Request]
    start:
      from: webio/17
      set: {method: "known[Method] ?? '_OTHER'", host: lower(url_host(URI)), port: url_port(URI)}
    stop: {from: webio/133, if: Error != 997, set: {code: Error}}
    error: "code == 0 ? null : win32(code)"
    trace:
      name: *name
      kind: client
      if: *notable
      rate: param.trace_rate
      attributes: {http.request.method: method, server.address: host, server.port: port}

# Both libraries report their own timeouts. A request with no end was given up or never sent, and is
# not measured.
metrics:
  - histogram: http.client.request.duration
    unit: s
    help: Time from the start of a request until the headers of its response.
    from: span/wininet
    value: $duration
    buckets: &buckets [10ms, 50ms, 100ms, 250ms, 500ms, 1s, 2.5s, 10s]
    labels:
      http.request.method: method
      http.response.status_code: status
      server.address: host
      server.port: port
      error.type: $error
    top: {server.address: 20}
    max: 200

  - histogram: http.client.request.duration
    unit: s
    from: span/winhttp
    value: $duration
    buckets: *buckets
    labels:
      http.request.method: method
      http.response.status_code: "null"
      server.address: host
      server.port: port
      error.type: $error

tests:
  - name: a WinINet request is described by its handle's events, in its own process
    events:
      - {from: inet/104, $pid: 8, ConnectionHandle: 12, Verb: POST, ObjectName: "/a?key=secret"}
      - {from: inet/108, $pid: 8, ConnectionHandle: 12, ServerName: API.test, ServerPort: 443}
      - {from: inet/108, $pid: 9, ConnectionHandle: 12, ServerName: other.test, ServerPort: 80}
      - {from: inet/200, $time: 1ms, $pid: 8, HINTERNET: 12}
      - {from: inet/203, $time: 2ms, $pid: 8, RequestHandle: 12, ResponseCode: 100}
      - {from: inet/203, $time: 8ms, $pid: 8, RequestHandle: 12, ResponseCode: 404}
    expect:
      - http_client_request_duration_seconds_sum{server_address="api.test",server_port="443"} 0.007
      - http_client_request_duration_seconds_count{http_request_method="POST",error_type="404"} 1
      - span:wininet{$name="POST",$kind="client",http.response.status_code="404"} 1

  - name: a WinINet failure has its name, and a closed handle leaves nothing behind
    events:
      - {from: inet/108, ConnectionHandle: 12, ServerName: a.test}
      - {from: inet/200, HINTERNET: 12}
      - {from: inet/105, HINTERNET: 12}
      - {from: inet/200, $time: 1s, HINTERNET: 12}
      - {from: inet/202, Handle: 12, Error: 997}
      - {from: inet/202, $time: 3s, Handle: 12, Error: 12002}
    expect:
      - http_client_request_duration_seconds_count 1
      - http_client_request_duration_seconds_sum{server_address=""} 2
      - http_client_request_duration_seconds_count{error_type="ERROR_INTERNET_TIMEOUT"} 1

  - name: a WinHTTP request has no status, and keeps neither credentials nor query
    events:
      - {from: webio/17, Request: 1, Method: GET, URI: "https://me:pw@API.test/a?key=secret"}
      - {from: webio/17, Request: 2, Method: XYZZY, URI: "http://b.test:8080?key=secret"}
      - {from: webio/133, $time: 5ms, Request: 1}
      - {from: webio/133, $time: 2s, Request: 2}
    expect:
      - http_client_request_duration_seconds_sum{server_address="api.test",server_port="443"} 0.005
      - http_client_request_duration_seconds_count{http_response_status_code="",error_type=""} 2
      - span:winhttp{$name="HTTP",server.address="b.test",server.port="8080"} 1
      - span:winhttp 1

  - name: a WinHTTP failure has its name, and a closed WinINet request is not measured
    events:
      - {from: webio/17, Request: 1, Method: GET, URI: "https://a.test/"}
      - {from: webio/133, Request: 1, Error: 997}
      - {from: webio/133, $time: 1s, Request: 1, Error: 12175}
      - {from: inet/200, HINTERNET: 12}
      - {from: inet/105, HINTERNET: 12}
      - {from: inet/202, Handle: 12, Error: 12017}
    expect:
      - http_client_request_duration_seconds_count 1
      - http_client_request_duration_seconds_sum{error_type="ERROR_WINHTTP_SECURE_FAILURE"} 1

  - name: a request that never ends is no failure
    events:
      - {from: webio/17, Request: 1, Method: GET, URI: "https://a.test/"}
      - {from: inet/200, HINTERNET: 12}
    until: 6m
    expect:
      - http_client_request_duration_seconds_count 0
      - span:winhttp 0
      - span:wininet 0
      - etwmeter_spans_ended_total{outcome="timeout"} 2
