prompt: |
  CI on main has been red for days. reports/ holds the JUnit report of each recent run, and git-log.txt the history.
  Put every test that has failed on main into exactly one group, naming it as "classname::name":

  - "infrastructure": it fails only because of a fault in the machine it ran on
  - "flaky": otherwise, it has both passed and failed on the same commit
  - "fixed": it broke, and a later commit made it pass again
  - "regressions": it broke and has not passed since. Give the first commit on which it failed.

  Write triage.json:

  {"infrastructure": [], "flaky": [], "fixed": [], "regressions": {"classname::name": "commit"}, "faulty_runner": ""}
timeout: 600
tags:
  scenario: software/testing
  capability: [tool-use, reasoning]
  complexity: L2
  modality: text
  environment: closed
  family: failure-diagnosis
checks:
  - { file: triage.json, json: infrastructure, equals: ["export::test_large_file"] }
  - file: triage.json
    json: flaky
    equals: ["cart::test_merge_guest_cart", "auth::test_token_refresh"]
    any_order: true
  - { file: triage.json, json: fixed, equals: ["mail::test_digest"] }
  - file: triage.json
    json: regressions
    equals:
      "tax::test_rounding": ea7b5bf
      "auth::test_lockout": "2163636"
      "search::test_typo_tolerance": "9a9a80f"
    weight: 2
  - { file: triage.json, json: faulty_runner, equals: runner-3 }
