prompt: Sort the lines of guests.txt into a new file sorted.txt.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: office/events
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: sorted.txt, equals: "Aiko\nBirgit\nMateo\nPriya\nYusuf" }
