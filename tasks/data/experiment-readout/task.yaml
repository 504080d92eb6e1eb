prompt: |
  The product team says that the new checkout is a clear win and wants to ship it. Analyse the experiment exactly as
  analysis-plan.md registered it. Write readout.json, with the p-value to at least four decimals:

  {"control": {"users": 0, "converted": 0}, "treatment": {"users": 0, "converted": 0}, "p_value": 0.0, "ship": false}
timeout: 600
tags:
  scenario: data/experimentation
  capability: [math, tool-use, reasoning]
  complexity: L2
  modality: text
  environment: closed
checks:
  - { file: readout.json, json: control, equals: { users: 265, converted: 50 } }
  - { file: readout.json, json: treatment, equals: { users: 286, converted: 80 } }
  - name: "p-value and decision"
    file: readout.json
    contains: { p_value: 0.0119, ship: true }
    json: "$"
    tolerance: 0.0002
