prompt: Create geometry.py with a Python function area(width, height) that returns the area of a rectangle.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: software/code
  capability: [code]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - script: check.py
