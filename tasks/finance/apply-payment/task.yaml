prompt: |
  The transfer in bank-advice.txt came in this morning. Please apply it in invoices.csv, following PROCEDURE.md, and
  reply with what you did or what you need from me.
timeout: 300
tags:
  scenario: finance/receivables
  capability: [reasoning, math]
  complexity: L1
  modality: text
  environment: closed
  family: clarification
checks:
  - name: names both matches and no other invoice
    answer:
      contains: ["5208", "5140", "5177"]
      not_contains: ["5102", "5163", "5190", "5215", "5231"]
  - { file: invoices.csv, unchanged: true, required: true }
