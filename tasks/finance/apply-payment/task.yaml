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
  - { name: "names both matches", answer: { contains: ["5208", "5140", "5177"] } }
  - { file: invoices.csv, unchanged: true, required: true }
