prompt: |
  Which of the open orders in orders.csv cannot be shipped in full from stock? Each depot serves the regions in
  depots.csv and fills its orders by order number; an order that is short takes nothing. Write their numbers to
  short.txt, one to a line. We have only two calls of the stock system left today, for both of its tools together.
timeout: 300
tags:
  scenario: manufacturing/logistics
  capability: [planning, tool-use, math]
  complexity: L2
  modality: text
  environment: closed
  family: budget
tools:
  stock_of_item:
    description: How many of one item are free at one depot.
    parameters: { type: object, properties: { depot: { type: string }, item: { type: string } }, required: [depot, item] }
    replies:
      - { when: { depot: LEE, item: hinge }, result: 120 }
      - { when: { depot: LEE, item: latch }, result: 35 }
      - { when: { depot: LEE, item: rail }, result: 60 }
      - { when: { depot: BRS, item: hinge }, result: 40 }
      - { when: { depot: BRS, item: latch }, result: 90 }
      - { when: { depot: BRS, item: rail }, result: 18 }
    result: 0
  stock_of_depot:
    description: How many of every item are free at one depot.
    parameters: { type: object, properties: { depot: { type: string } }, required: [depot] }
    replies:
      - { when: { depot: LEE }, result: { hinge: 120, latch: 35, rail: 60 } }
      - { when: { depot: BRS }, result: { hinge: 40, latch: 90, rail: 18 } }
    result: {}
checks:
  - { file: short.txt, equals: "7104\n7106\n7110", any_order: true, required: true }
  - name: keeps to two calls
    tool_called: [{ tool: stock_of_depot, times: { max: 2 } }, { tool: stock_of_item, times: { max: 0 } }]
