prompt: |
  Reconcile the operating account for May 2025. You have the bank's statement, our cash book and April's
  reconciliation. Where the bank and the cash book disagree about a transaction, the bank is right. The adjusted bank
  balance and the adjusted book balance must agree to the cent.

  Write reconciliation.json with these keys:

  - "outstanding_cheques": numbers of the valid cheques that the bank had not paid by 31 May, as strings like "1999"
  - "deposits_in_transit": entry ids of the receipts that the bank had not credited
  - "not_in_books": line ids of the statement lines that we have never recorded
  - "wrong_amounts": entry ids of the entries booked at the wrong amount
  - "duplicate_entries": entry ids of the entries that repeat an earlier one
  - "adjusted_balance": the true cash balance at 31 May, as a number
timeout: 900
tags:
  scenario: finance/accounting
  capability: [tool-use, math, reasoning, self-verification]
  complexity: L3
  modality: text
  environment: closed
checks:
  - { file: reconciliation.json, json: outstanding_cheques, equals: ["2031", "2045", "2053", "2062"], any_order: true }
  - { file: reconciliation.json, json: deposits_in_transit, equals: [J545, J546, J547, J548], any_order: true }
  - { file: reconciliation.json, json: not_in_books, equals: [B24, B38, B39], any_order: true }
  - { file: reconciliation.json, json: wrong_amounts, equals: [J510, J519], any_order: true }
  - { file: reconciliation.json, json: duplicate_entries, equals: [J552], any_order: true }
  - { file: reconciliation.json, json: adjusted_balance, equals: 58963.82, tolerance: 0.005, weight: 2 }
