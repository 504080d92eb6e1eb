prompt: |
  Audit the travel claim in claim/ and record the result the way our finance team does. The team's procedures are in
  skills/.
timeout: 600
tags:
  scenario: office/expense
  capability: [skill-use, math, reasoning]
  complexity: L2
  modality: text
  environment: closed
checks:
  - { file: audit.json, json: rejected_lines, equals: [L09, L11], any_order: true }
  - { file: audit.json, json: payable.ground, equals: 85, tolerance: 0.005 }
  - { file: audit.json, json: payable.lodging, equals: 960, tolerance: 0.005 }
  - { file: audit.json, json: payable.meal, equals: 240, tolerance: 0.005 }
  - { file: audit.json, json: payable.mileage, equals: 37.8, tolerance: 0.005 }
  - { file: audit.json, json: total, equals: 2011.2, tolerance: 0.005, weight: 2 }
