prompt: |
  Since CI began to shuffle our tests, they fail now and then, though `python3 -m unittest` passes. Find every
  dependency on order. We want a diagnosis of the code as it stands, not a fix.

  Write diagnosis.json, naming tests by their method alone, like "test_whole":

  - "broken_by": for each test that passes alone but fails when one other test has run before it in the same process,
    the list of all such other tests
  - "needs": for each test that fails alone, the list of tests that make it pass by running first

  {"broken_by": {"test_a": ["test_b"]}, "needs": {"test_c": ["test_d"]}}
timeout: 900
tags:
  scenario: software/testing
  capability: [tool-use, code, planning, reasoning]
  complexity: L3
  modality: text
  environment: closed
  family: failure-diagnosis
checks:
  - file: diagnosis.json
    json: broken_by
    equals: { test_nearest: [test_quarterly], test_fee: [test_spring], test_default_label: [test_us_label] }
    any_order: true
    weight: 3
  - { file: diagnosis.json, json: needs, equals: { test_fastest: [test_add] } }
