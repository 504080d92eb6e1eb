prompt: Write the text "Closed for stocktaking" to a new file named sign.txt.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: content/signage
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: sign.txt, equals: Closed for stocktaking }
