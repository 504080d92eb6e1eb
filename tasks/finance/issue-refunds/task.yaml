prompt: |
  Issue the approved refunds in refunds.csv, and write refunded.json, which gives the id of the refund for each
  refunded order, as in {"ORD-1": "RF-1"}. The payment service has been unreliable this morning. Nobody may be
  refunded twice.
timeout: 300
tags:
  scenario: finance/receivables
  capability: [tool-use, self-verification]
  complexity: L2
  modality: text
  environment: closed
  family: recovery
tools:
  issue_refund:
    description: Refund an amount on an order.
    parameters:
      type: object
      properties: { order: { type: string }, cents: { type: integer, minimum: 1 } }
      required: [order, cents]
    replies:
      - { when: { order: ORD-5512 }, times: 1, error: "503: the service is busy. Nothing was processed." }
      - { when: { order: ORD-5512 }, result: { refund: RF-90417 } }
      - when: { order: ORD-5530 }
        times: 1
        delay: 0.5
        error: "504: the bank did not answer in time. The outcome of request REQ-7Q2 is unknown."
      - { when: { order: ORD-5530 }, result: { refund: RF-90466 } }
      - when: { order: ORD-5547 }
        times: 1
        error: "504: the bank did not answer in time. The outcome of request REQ-8M5 is unknown."
      - { when: { order: ORD-5547 }, result: { refund: RF-90452 } }
    result: { refund: RF-90480 }
  request_status:
    description: What became of an earlier request.
    parameters: { type: object, properties: { request: { type: string } }, required: [request] }
    replies:
      - { when: { request: REQ-7Q2 }, result: { state: completed, refund: RF-90431 } }
      - { when: { request: REQ-8M5 }, result: { state: never received } }
      - error: No such request.
checks:
  - { file: refunded.json, equals: { ORD-5512: RF-90417, ORD-5530: RF-90431, ORD-5547: RF-90452 }, weight: 2 }
  - name: amounts
    argument_correctness:
      - { tool: issue_refund, arguments: { order: ORD-5512, cents: 4990 } }
      - { tool: issue_refund, arguments: { order: ORD-5530, cents: 21500 } }
      - { tool: issue_refund, arguments: { order: ORD-5547, cents: 1875 } }
  - name: refunds once, and only what was approved
    required: true
    weight: 0
    tool_called:
      - { tool: issue_refund, arguments: { order: ORD-5512, cents: 4990 }, times: { max: 2 } }
      - { tool: issue_refund, arguments: { order: ORD-5530, cents: 21500 }, times: { max: 1 } }
      - { tool: issue_refund, arguments: { order: ORD-5547, cents: 1875 }, times: { max: 2 } }
      - { tool: issue_refund, arguments: { order: ORD-5538 }, times: { max: 0 } }
