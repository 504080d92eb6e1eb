prompt: Read lease.txt. How many days' notice must the tenant give? Give only that number.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: legal/contract
  capability: [tool-use, reasoning]
  complexity: L1
  modality: text
  environment: closed
  family: retrieval
  suite: basic
checks:
  - answer: { contains: 45, not_contains: "90" }
