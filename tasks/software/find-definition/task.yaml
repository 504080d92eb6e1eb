prompt: Which file in the folder src defines the function parse_date? Name only that file.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: software/code
  capability: [tool-use, code]
  complexity: L1
  modality: text
  environment: closed
  family: retrieval
  suite: basic
checks:
  - answer: { contains: helpers.py, not_contains: [cli.py, dates.py] }
