prompt: Write the number of lines in signups.txt to count.txt.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: data/reporting
  capability: [tool-use, math]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: count.txt, contains: 13 }
