prompt: Add the line coverage/ to the end of the file .dockerignore.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: software/repository
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: .dockerignore, matches: '^\.git\n\*\.pyc\n+coverage/$', length: 3 }
