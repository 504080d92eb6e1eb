prompt: How many words are in the file abstract.txt?
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: content/editing
  capability: [tool-use, math]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - answer: { contains: 27 }
