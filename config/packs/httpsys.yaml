# Requests served through HTTP.sys: IIS, WinRM, HttpListener and ASP.NET Core on HTTP.sys. A path
# is never a label, and a query string is never kept.
pack: httpsys
tier: role

params:
  slow: 1s # A request that takes this long, or fails, is exported as a span,
  trace_rate: 10 # up to this many a second.

providers:
  http: Microsoft-Windows-HttpService

maps:
  verb: {3: OPTIONS, 4: GET, 5: HEAD, 6: POST, 7: PUT, 8: DELETE, 9: TRACE, 10: CONNECT}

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
      - {from: http/15|64|65, set: {reason: Reason}}
    error: "reason ?? (status >= 500 ? str(status) : null)"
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

  - updown: http.server.active_requests
    unit: "{request}"
    help: Requests that have been received and not yet answered.
    from: rows/request
    labels: {iis.app_pool: pool}
