prompt: Look in directory.csv for the phone extension of the person who works in Payroll. Give only that extension.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: office/personnel
  capability: [tool-use, reasoning]
  complexity: L1
  modality: text
  environment: closed
  family: retrieval
  suite: basic
checks:
  - answer: { contains: 4372, not_contains: ["4100", "4519"] }
