pack: p
providers: {t: Test}
spans:
  outer: {start: {from: t/1, if: N == 0}, stop: {from: t/2}, trace: {rate: 1}}
  inner: {start: {from: t/1, if: N == 1}, stop: {from: t/2}, trace: {}, parent: {}}
metrics: [{histogram: d, unit: s, from: span/outer, value: $duration}]
logs: [{log: within, from: t/3, parent: {span: outer}}, {log: end, from: [span/outer, timeout/outer]}]
