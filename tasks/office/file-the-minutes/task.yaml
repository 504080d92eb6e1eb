prompt: Create a folder named archive, and move minutes.txt into it.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: office/records
  capability: [tool-use, planning]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: archive/minutes.txt, equals: The team agreed to move the launch to spring., required: true }
  - { file: minutes.txt, exists: false, required: true }
