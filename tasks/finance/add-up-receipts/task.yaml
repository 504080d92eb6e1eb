prompt: receipts.txt has one amount on each line. Write their sum to total.txt.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: finance/accounting
  capability: [tool-use, math]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: total.txt, contains: 218.7, tolerance: 0.001 }
