prompt: |
  Draw up the on-call rota for the 12 weeks from Monday 6 October 2025. Each week runs from Monday to Sunday and needs a
  primary and a secondary from engineers.csv. Any rota will do that keeps all of these rules:

  - Nobody is on call in a week in which they have any day of approved leave (leave.csv, dates inclusive).
  - The two are from different teams. A junior is only ever paired with a senior.
  - After a week on call, in either role, a person has at least two weeks off. That includes the weeks in last-rota.csv.
  - Everyone is on call exactly three times, and is primary at least once.

  Write rota.csv with the same columns as last-rota.csv, and only the new weeks.
timeout: 900
tags:
  scenario: office/scheduling
  capability: [planning, reasoning, self-verification]
  complexity: L3
  modality: text
  environment: closed
checks:
  - { script: check.py }
