prompt: Combine the files morning.txt and evening.txt into day.txt.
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
  - { file: day.txt, contains: ['06:00 11.2', '09:00 14.8', '18:00 16.1', '21:00 12.5'], length: 4 }
