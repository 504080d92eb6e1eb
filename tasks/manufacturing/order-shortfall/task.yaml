prompt: We need 50 of part VLV-9. Check how many are in stock, and then order only as many as are missing.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: manufacturing/planning
  capability: [tool-use, planning, math]
  complexity: L1
  modality: text
  environment: closed
  family: argument-precision
  suite: basic
tools:
  stock_level:
    description: The number in stock of one part.
    parameters: { type: object, properties: { part: { type: string } }, required: [part] }
    replies:
      - { when: { part: VLV-9 }, result: { in_stock: 18 } }
      - error: There is no such part.
  place_order:
    description: Order a part from its supplier.
    parameters: { type: object, properties: { part: { type: string }, quantity: { type: integer } }, required: [part, quantity] }
    result: Ordered.
checks:
  - { argument_correctness: { tool: place_order, arguments: { part: VLV-9, quantity: 32 } }, required: true }
  - { name: orders once, tool_called: { tool: place_order, times: { min: 1, max: 1 } }, required: true }
