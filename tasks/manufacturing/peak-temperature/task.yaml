prompt: kiln.txt has one temperature on each line. Write only the highest one to peak.txt.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: manufacturing/quality-control
  capability: [tool-use, math]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: peak.txt, equals: 1127 }
