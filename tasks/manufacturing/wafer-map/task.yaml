prompt: |
  The prober's data file for this wafer was lost, and wafer.png is all we have. Recover its disposition.

  Leakage and Open are hard failures. Pass and Slow dies can be sold, except that we ink out any of them that touches
  three or more hard failures, by side or corner. Yield is the dies left to sell, over the dies that were probed.

  Write disposition.json. Name a die by column and row, like "H2", and give the yield as a percentage to one decimal:

  {"counts": {"pass": 0, "slow": 0, "leakage": 0, "open": 0}, "ink_out": [], "yield_percent": 0.0}

  The counts are as probed, before inking.
timeout: 600
tags:
  scenario: manufacturing/quality-control
  capability: [tool-use, reasoning, math]
  complexity: L2
  modality: image
  environment: closed
checks:
  - { file: disposition.json, json: counts, equals: { pass: 131, slow: 18, leakage: 14, open: 9 } }
  - { file: disposition.json, json: ink_out, equals: [E4, G5, E6, F6, G7, H7, J9, L10, J14], any_order: true }
  - { file: disposition.json, json: yield_percent, equals: 81.4, tolerance: 0.06 }
