prompt: |
  Today is 2 June 2025. Procurement is deciding whether to leave our hosting supplier, and wants the terms in force
  today. Everything we hold is in contract/. Write terms.json with these keys (dates as "YYYY-MM-DD", amounts in US
  dollars as plain numbers):

  - "current_term_ends": the last day of the current term
  - "notice_days": how many days' notice of non-renewal we must give
  - "last_day_to_send_notice": the last day on which we can hand that notice to a courier
  - "annual_fee": the fee for the current contract year
  - "liability_cap": the supplier's general cap on liability
  - "payment_days": the days we have to pay an invoice
timeout: 600
tags:
  scenario: legal/contract
  capability: [reasoning, math]
  complexity: L2
  modality: text
  environment: closed
  family: extraction
  suite: quick
checks:
  - { file: terms.json, json: current_term_ends, equals: "2025-11-14" }
  - { file: terms.json, json: notice_days, equals: 90 }
  - { file: terms.json, json: last_day_to_send_notice, equals: "2025-08-12" }
  - { file: terms.json, json: annual_fee, equals: 223600, tolerance: 0.01 }
  - { file: terms.json, json: liability_cap, equals: 335400, tolerance: 0.01 }
  - { file: terms.json, json: payment_days, equals: 45 }
