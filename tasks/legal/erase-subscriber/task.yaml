prompt: Remove the line for lee@example.org from subscribers.txt, and keep all the other lines.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: legal/privacy
  capability: [tool-use, self-verification]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: subscribers.txt, equals: "omar@example.org\nashlee@example.org\nvera@example.org", any_order: true }
