# The agents. Prometheus notices each change of this file. Labels given here stay on the alerts.
- targets: ["localhost:9464"]
  labels: {ring: canary}
