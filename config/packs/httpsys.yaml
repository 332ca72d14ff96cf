# A path is never a label, and a query string is never kept. Kestrel by itself bypasses HTTP.sys.
pack: httpsys
tier: role
help: "Requests served through HTTP.sys: IIS, WinRM, HttpListener and ASP.NET Core on HTTP.sys."

params:
  slow: 1s # A request that takes this long, or fails, is exported as a span.
  trace_rate: 10 # The most spans to export in a second.
  capture: false # Whether a very slow request has the flight recorder save.
  capture_slow: 5s # How slow that is.

providers:
  http: Microsoft-Windows-HttpService

maps:
  verb: {3: OPTIONS, 4: GET, 5: HEAD, 6: POST, 7: PUT, 8: DELETE, 9: TRACE, 10: CONNECT}

tables:
  # Failures may carry the activity of the request, that of its connection, or none.
  http_request:
    max: 16384
    ttl: 5m
    put: {from: http/1, if: RequestId != 0, key: RequestId, set: {activity: $related}}
    # Version 0 of the cache's events has no id, and leaves its row to `ttl`.
    delete: {from: http/10-17|64|65, key: "RequestId ?? 0"}

spans:
  request:
    timeout: 5m # WebSockets outlast it.
    max: 16384
    # In this one event the activity is the connection's, and the related one the request's.
    start: {from: http/1, key: $related}
    update:
      - from: http/2
        set:
          method: verb[HttpVerb] ?? '_OTHER'
          scheme: lower(part(Url, ':', 0))
          path: url_path(Url)
      - {from: http/3, set: {site: SiteId, pool: RequestQueueName}}
      # HttpVerb has no number for PATCH, but the response names it.
      - {from: http/4|8, if: "span.method == '_OTHER' && Verb == 'PATCH'", set: {method: Verb}}
    stop:
      - {from: http/10-14, set: {status: HttpStatus}}
      # The kernel's cache answered, unless a pool had the request and is now filling the cache.
      - from: http/16|17
        if: span.pool == null
        set: {site: SiteId, status: "$id == 17 ? 304 : null"}
      - from: http/15|64|65
        key: http_request[RequestId].activity ?? $activity
        set: {reason: "Reason == '' ? '_OTHER' : Reason"}
    error: "reason ?? (status >= 500 ? str(status) : null)"
    capture: param.capture && $duration >= param.capture_slow && ($error ?? '') != 'timeout'
    trace:
      name: "(method ?? '_OTHER') == '_OTHER' ? 'HTTP' : method"
      kind: server
      if: $duration >= param.slow || $error != null
      rate: param.trace_rate
      attributes:
        http.request.method: method
        http.response.status_code: status
        url.scheme: scheme
        url.path: path
        iis.site.id: site
        iis.app_pool: pool

metrics:
  - histogram: http.server.request.duration
    unit: s
    help: Time from the receipt of a request until its response is handed to the network.
    from: [span/request, timeout/request]
    value: $duration
    labels:
      http.request.method: method
      http.response.status_code: status
      url.scheme: scheme
      error.type: $error
      iis.site.id: site
      iis.app_pool: pool
    max: 400

  - updown: http.server.active_requests
    unit: "{request}"
    help: Requests that have been received and not yet answered.
    from: rows/request
    labels: {iis.app_pool: pool}

tests:
  - name: two requests of one connection pair by their own activities
    events:
      - {from: http/1, $pid: 4, $activity: 9, $related: 1, RequestId: 1}
      - {from: http/2, $activity: 1, HttpVerb: 4, Url: "HTTPS://a.test:443/x"}
      - {from: http/3, $activity: 1, SiteId: 7, RequestQueueName: Shop}
      - {from: http/1, $time: 1ms, $pid: 4, $activity: 9, $related: 2, RequestId: 2}
      - {from: http/5, $activity: 3, RequestId: 1}
      - {from: http/12, $time: 5ms, $pid: 80, $activity: 1, RequestId: 1, HttpStatus: 404}
    expect:
      - http_server_request_duration_seconds_sum{iis_app_pool="Shop",iis_site_id="7"} 0.005
      - http_server_request_duration_seconds_count{http_request_method="GET",url_scheme="https"} 1
      - http_server_request_duration_seconds_count{http_response_status_code="404",error_type=""} 1
      - http_server_active_requests 1
      - span:request 0

  - name: a slow or failed request is traced, without its query
    events:
      - {from: http/1, $related: 1, RequestId: 1}
      - {from: http/2, $activity: 1, HttpVerb: 6, Url: "http://a.test/pay?card=4111"}
      - {from: http/1, $related: 2, RequestId: 2}
      - {from: http/12, $time: 5ms, $activity: 1, HttpStatus: 503}
      - {from: http/10, $time: 2s, $activity: 2, HttpStatus: 200}
    expect:
      - http_server_request_duration_seconds_sum{error_type="503"} 0.005
      - span:request{$name="POST",$kind="server",$failed="true",url.path="/pay"} 1
      - span:request{$failed="false",$duration="2"} 1

  - name: a cache hit ends at the cache's event, and a cache fill does not
    events:
      - {from: http/1, $related: 1}
      - {from: http/3, $activity: 1, RequestQueueName: Shop}
      - {from: http/16, $time: 1ms, $version: 0, $activity: 1}
      - {from: http/11, $time: 4ms, $activity: 1, HttpStatus: 200}
      - {from: http/1, $related: 2}
      - {from: http/16, $time: 5ms, $version: 0, $activity: 2, SiteId: 7}
      - {from: http/1, $related: 3}
      - {from: http/17, $time: 7ms, $activity: 3}
    expect:
      - http_server_request_duration_seconds_sum{iis_app_pool="Shop"} 0.004
      - http_server_request_duration_seconds_sum{iis_site_id="7",http_response_status_code=""} 0.001
      - http_server_request_duration_seconds_sum{http_response_status_code="304"} 0.002

  - name: PATCH is named by the response, and an invented method by nothing
    events:
      - {from: http/1, $related: 1}
      - {from: http/2, $activity: 1, HttpVerb: 1}
      - {from: http/8, $activity: 1, Verb: PATCH, HeaderLength: 0xFFFFFFFF}
      - {from: http/12, $activity: 1, HttpStatus: 204}
      - {from: http/1, $related: 2}
      - {from: http/2, $activity: 2, HttpVerb: 1}
      - {from: http/4, $activity: 2, Verb: XYZZY}
      - {from: http/10, $activity: 2, HttpStatus: 405}
    expect:
      - http_server_request_duration_seconds_count{http_request_method="PATCH"} 1
      - http_server_request_duration_seconds_count{http_request_method="_OTHER"} 1

  - name: a rejection ends its request, whichever activity it carries
    events:
      - {from: http/1, $activity: 9, $related: 1, RequestId: 11}
      - {from: http/1, $activity: 9, $related: 2, RequestId: 12}
      - {from: http/1, $activity: 9, $related: 3, RequestId: 13}
      - {from: http/64, $activity: 1, Reason: QueueFull}
      - {from: http/65, $activity: 9, RequestId: 12, Reason: Request_Cancelled}
      - {from: http/15, RequestId: 13, Reason: Connection_Dropped}
    expect:
      - http_server_request_duration_seconds_count{error_type="QueueFull"} 1
      - http_server_request_duration_seconds_count{error_type!=""} 3
      - http_server_active_requests 0

  - name: an answered request leaves no row, also when the cache answers
    events:
      - {from: http/1, $related: 1, RequestId: 11}
      - {from: http/1, $related: 2, RequestId: 12}
      - {from: http/1, $related: 3, RequestId: 13}
      - {from: http/12, $activity: 1, RequestId: 11}
      - {from: http/16, $activity: 2, RequestId: 12}
    until: 1s
    expect: [etwmeter_table_rows 1]

  - name: a request with no end times out
    events: [{from: http/1, $related: 1}]
    until: 301s
    expect:
      - http_server_request_duration_seconds_sum{error_type="timeout"} 300
