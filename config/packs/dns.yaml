# A program with a resolver of its own is not seen. Answers are never read.
pack: dns
tier: always
help: Name lookups through Windows' resolver, and how each DNS server responds.

providers:
  # These events have no keywords, so only the filter on their ids keeps the others out.
  dns: Microsoft-Windows-DNS-Client

spans:
  lookup:
    key: &query [$pid, lower(QueryName), QueryType]
    timeout: 30s
    overlap: queue # A process can ask for one name several times at once.
    start: {from: dns/3006, set: {name: lower(QueryName)}}
    # Status 87 ends an internal first attempt.
    drop: &first_attempt {from: dns/3008, if: QueryStatus == 87}
    stop: &answer
      from: dns/3008
      if: QueryStatus != 87
      set: {name: lower(QueryName), status: QueryStatus}
    # 9501 says that the name exists, but has no record of that type.
    error: &error "status in [0, 9501] ? null : win32(status)"

  # The attempt after status 87, in case Windows logs no start for it.
  second_attempt:
    key: *query
    timeout: 30s
    max: 1024
    start: *first_attempt
    drop: {from: dns/3006}
    stop: *answer
    error: *error

  # The DNS cache service logs these for the caller, so the process is no part of the key.
  exchange:
    key: [lower(QueryName), QueryType, DnsServerIpAddress]
    timeout: 30s
    start: {from: dns/3010, set: {server: DnsServerIpAddress}}
    stop: {from: dns/3011}

metrics:
  - histogram: dns.lookup.duration
    unit: s
    help: Time that a program waited for a name, answers from the cache included.
    from: [span/lookup, timeout/lookup, span/second_attempt]
    value: $duration
    buckets: &buckets [1ms, 10ms, 100ms, 1s, 5s]
    labels: {dns.question.name: name, error.type: $error}
    top: {dns.question.name: 20}
    max: 80

  - histogram: windows.dns.server.duration
    unit: s
    help: Time from a query to a DNS server until its response.
    from: span/exchange
    value: $duration
    buckets: *buckets
    labels: {server.address: server}
    top: &servers {server.address: 8}
    max: 20

  - counter: windows.dns.server.timeouts
    unit: "{timeout}"
    help: Queries that a DNS server did not answer in time.
    from: dns/1015
    labels: {server.address: ip(Address)}
    top: *servers
    max: 20

tests:
  - name: lookups pair by process, name in any case, and type
    events:
      - {from: dns/3006, $pid: 8, QueryName: A.test, QueryType: 1}
      - {from: dns/3006, $time: 1ms, $pid: 8, QueryName: A.test, QueryType: 28}
      - {from: dns/3006, $time: 2ms, $pid: 12, QueryName: A.test, QueryType: 28}
      - {from: dns/3008, $time: 9ms, $pid: 12, QueryName: a.TEST, QueryType: 28}
    expect:
      - dns_lookup_duration_seconds_sum{dns_question_name="a.test"} 0.007

  - name: equal lookups at once all count
    events:
      - {from: dns/3006, QueryName: a.test}
      - {from: dns/3006, $time: 1ms, QueryName: a.test}
      - {from: dns/3008, $time: 5ms, QueryName: a.test}
      - {from: dns/3008, QueryName: a.test}
    expect: [dns_lookup_duration_seconds_count 2, dns_lookup_duration_seconds_sum 0.009]

  - name: status 87 is no lookup when another start follows
    events:
      - {from: dns/3006, QueryName: a.test}
      - {from: dns/3008, $time: 1ms, QueryName: a.test, QueryStatus: 87}
      - {from: dns/3006, QueryName: a.test}
      - {from: dns/3008, $time: 5ms, QueryName: a.test}
    until: 1m
    expect: &one_lookup
      - dns_lookup_duration_seconds_count 1
      - dns_lookup_duration_seconds_sum{error_type=""} 0.004

  - name: nor does it hide the lookup when none follows
    events:
      - {from: dns/3006, QueryName: a.test}
      - {from: dns/3008, $time: 1ms, QueryName: a.test, QueryStatus: 87}
      - {from: dns/3008, $time: 5ms, QueryName: a.test}
    until: 1m
    expect: *one_lookup

  - name: a second attempt can fail
    events:
      - {from: dns/3006, QueryName: a.test}
      - {from: dns/3008, QueryName: a.test, QueryStatus: 87}
      - {from: dns/3008, QueryName: a.test, QueryStatus: 1460}
    expect:
      - dns_lookup_duration_seconds_count{error_type="ERROR_TIMEOUT"} 1

  - name: a missing name is an error, and a missing record type is none
    events:
      - {from: dns/3006, QueryName: a.test}
      - {from: dns/3008, QueryName: a.test, QueryStatus: 9501}
      - {from: dns/3006, QueryName: b.test}
      - {from: dns/3008, QueryName: b.test, QueryStatus: 9003}
      - {from: dns/3006, QueryName: c.test}
      - {from: dns/3008, QueryName: c.test, QueryStatus: 1460}
    expect:
      - dns_lookup_duration_seconds_count{dns_question_name="a.test",error_type=""} 1
      - dns_lookup_duration_seconds_count{error_type="DNS_ERROR_RCODE_NAME_ERROR"} 1
      - dns_lookup_duration_seconds_count{error_type="ERROR_TIMEOUT"} 1

  - name: a lookup with no end times out
    events: [{from: dns/3006, QueryName: a.test}]
    until: 31s
    expect:
      - dns_lookup_duration_seconds_count{dns_question_name="a.test",error_type="timeout"} 1

  - name: each server is measured by itself, whichever process logs its events
    events:
      - {from: dns/3010, $version: 0, $pid: 8, QueryName: a.test, DnsServerIpAddress: 10.0.0.1}
      - {from: dns/1015, $time: 1s, QueryName: a.test, Address: "10.0.0.1:53"}
      - {from: dns/3010, $pid: 8, QueryName: a.test, DnsServerIpAddress: 10.0.0.2}
      - {from: dns/3011, $time: 1003ms, $pid: 12, QueryName: a.test, DnsServerIpAddress: 10.0.0.2}
    until: 1m
    expect:
      - windows_dns_server_timeouts_total{server_address="10.0.0.1"} 1
      - windows_dns_server_duration_seconds_count 1
      - windows_dns_server_duration_seconds_sum{server_address="10.0.0.2"} 0.003
