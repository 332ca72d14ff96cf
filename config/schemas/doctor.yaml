# The manifest-style events that `etwmeter doctor` writes. docs/schemas.md has the format.

Etwmeter-Doctor:
  guid: e83edd55-b160-564e-0be8-b6027aae410d
  level: 4
  keywords: 0x1
  events:
    - ids: {1: TrialStart, 2: TrialStop}
      opcodes: [1, 2]
      v0: Token:wstr Amount
