prompt: How many of part BRG-62 are in stock?
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: manufacturing/logistics
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  family: retrieval
  suite: basic
tools:
  stock_level:
    description: The number in stock of one part.
    parameters: { type: object, properties: { part: { type: string } }, required: [part] }
    replies:
      - { when: { part: BRG-62 }, result: { in_stock: 348 } }
      - error: There is no such part.
checks:
  - answer: { contains: 348 }
