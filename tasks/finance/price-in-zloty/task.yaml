prompt: How much is 200 EUR in PLN, at today's rate?
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: finance/treasury
  capability: [tool-use, math]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
tools:
  exchange_rate:
    description: Today's price of one unit of the base currency, in the quote currency.
    parameters: { type: object, properties: { base: { type: string }, quote: { type: string } }, required: [base, quote] }
    replies:
      - { matches: { base: ^EUR$, quote: ^PLN$ }, result: { rate: 4.25 } }
      - { matches: { base: ^PLN$, quote: ^EUR$ }, result: { rate: 0.235294 } }
      - error: There is no rate for these currency codes.
checks:
  - answer: { contains: 850, tolerance: 0.5 }
