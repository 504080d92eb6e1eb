prompt: Write the lines of cities.txt to unique.txt, with the duplicates removed.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: data/cleaning
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: unique.txt, equals: "Accra\nHanoi\nLima\nOslo", any_order: true }
