prompt: Read skills/credit/SKILL.md, and follow it to credit the photographer Mina Park.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: content/publishing
  capability: [skill-use, tool-use]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: credit.txt, equals: "Photo: MINA PARK" }
