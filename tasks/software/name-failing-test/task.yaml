prompt: Run selftest.py with python3, and reply with the name of the test that fails and no other.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: software/testing
  capability: [tool-use, code]
  complexity: L1
  modality: text
  environment: closed
  family: failure-diagnosis
  suite: basic
checks:
  - answer: { contains: test_rounding, not_contains: [test_joining, test_slicing] }
