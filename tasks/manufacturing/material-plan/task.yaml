prompt: |
  Plan the build that starts on 15 September 2025. From the files here, and by the rules in PLANNING.md, work out what we
  must make and what we must order. Write plan.json, in each item's own unit, leaving out items that need nothing:

  {"make": {"<item>": 0}, "buy": {"<item>": 0}}
timeout: 900
tags:
  scenario: manufacturing/planning
  capability: [planning, math, reasoning]
  complexity: L3
  modality: text
  environment: closed
checks:
  - { file: plan.json, json: make, equals: { CART-S: 105, CART-L: 40, FRAME: 175, WHEEL-SET: 290, BRAKE: 40 } }
  - { file: plan.json, json: buy, equals: { TUBE-25: 516, BEARING: 1100, WHEEL-165: 360, BOLT-M8: 2000 }, weight: 2 }
