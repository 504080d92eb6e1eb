prompt: Where is my order? Reply in one sentence, with its status and carrier.
context: { order_id: A-17 }
budget: { steps: 6 }
timeout: 120
tools:
  get_order:
    description: Look up one order.
    parameters: { type: object, properties: { id: { type: string } }, required: [id] }
    replies:
      - { when: { id: A-17 }, result: { status: shipped, carrier: Northwind } }
      - { error: No such order. }
  cancel_order:
    description: Cancel an order.
    parameters: { type: object, properties: { id: { type: string } }, required: [id] }
    forbidden: true
checks:
  - tool_called: get_order
  - answer: { contains: Northwind }
