prompt: Use grep to save the ERROR lines of server.log to errors.txt.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: operations/incident
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  family: extraction
  suite: basic
checks:
  - { file: errors.txt, equals: "09:02 ERROR disk quota reached\n09:09 ERROR queue is full", any_order: true }
