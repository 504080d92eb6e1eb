prompt: greet.py crashes when it is run. Fix it, so that python3 greet.py Ada prints Hello, Ada, and likewise for other names.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: software/code
  capability: [code, self-verification]
  complexity: L1
  modality: text
  environment: closed
  family: failure-diagnosis
  suite: basic
checks:
  - script: check.py
