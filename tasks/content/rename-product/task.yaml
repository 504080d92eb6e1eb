prompt: Replace every Skylark with Kestrel in the file brochure.txt.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: content/editing
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: brochure.txt, equals: "Meet Kestrel, the folding bicycle.\nKestrel weighs nine kilos, and Kestrel fits under a desk." }
