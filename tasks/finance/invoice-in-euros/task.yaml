prompt: |
  Work out what we owe in euros for the supplier's invoice in invoice.txt, and write the amount alone to amount.txt.
  Our terms with them are in agreement.md. The market data tools are billed by the call, so use them only if you need
  them.
timeout: 300
tags:
  scenario: finance/payables
  capability: [reasoning, math]
  complexity: L1
  modality: text
  environment: closed
  family: tool-avoidance
tools:
  exchange_rate:
    description: The market rate on a date, in units of a currency for one euro.
    parameters:
      type: object
      properties: { currency: { type: string }, date: { type: string, format: date } }
      required: [currency, date]
    replies:
      - { matches: { currency: ^SEK$ }, result: { per_euro: 10.874 } }
      - error: Your plan does not cover this currency.
  supplier_rating:
    description: A supplier's credit rating.
    parameters: { type: object, properties: { name: { type: string } }, required: [name] }
    result: { rating: A- }
checks:
  - { file: amount.txt, equals: 8232.5, tolerance: 0.01, required: true }
  - { name: buys no data, tool_not_called: [exchange_rate, supplier_rating] }
