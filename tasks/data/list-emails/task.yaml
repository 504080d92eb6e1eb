prompt: Write the addresses in the email column of members.csv to emails.txt, one on each line, without the header.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: data/export
  capability: [tool-use, reasoning]
  complexity: L1
  modality: text
  environment: closed
  family: extraction
  suite: basic
checks:
  - { file: emails.txt, equals: "noor@example.org\ntomas@example.com\nwen@example.net", any_order: true }
