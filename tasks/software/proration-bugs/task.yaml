prompt: |
  Support has escalated TICKET.md. Fix the billing package so that it does everything that SPEC.md says, not only for the
  case in the ticket. Other services call `python3 -m billing`, so keep its input and output formats. Use only the
  standard library.
timeout: 600
tags:
  scenario: software/code
  capability: [code, reasoning, self-verification]
  complexity: L2
  modality: text
  environment: closed
checks:
  - { script: check.py }
