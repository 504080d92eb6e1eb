prompt: |
  Review a firewall change before tonight's window: current.rules is live and proposed.rules would replace it. Rules are
  tried from top to bottom, the first match decides, and anything unmatched is denied. Port ranges are inclusive, and
  replies to an allowed flow always pass. flows.csv lists the connections that we have seen attempted.

  Write review.json with three lists:

  - "newly_blocked": ids of flows that are allowed now and would be denied
  - "newly_allowed": ids of flows that are denied now and would be allowed
  - "dead_rules": ids of proposed rules that could never decide any packet, because one earlier rule matches all they do
timeout: 900
tags:
  scenario: operations/network
  capability: [reasoning, tool-use, math]
  complexity: L3
  modality: text
  environment: closed
  family: change-review
checks:
  - { file: review.json, json: newly_blocked, equals: [F02, F04, F06, F08, F10, F11, F21], any_order: true }
  - { file: review.json, json: newly_allowed, equals: [F14, F16, F18], any_order: true }
  - { file: review.json, json: dead_rules, equals: [R75, R95], any_order: true }
