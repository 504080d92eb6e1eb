prompt: Read bill.txt, and tell me how much we still have to pay.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: finance/payables
  capability: [tool-use, reasoning]
  complexity: L1
  modality: text
  environment: closed
  family: retrieval
  suite: basic
checks:
  - answer: { contains: 485 }
