prompt: What is the balance of account K-208? If the ledger is busy, try again.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: finance/receivables
  capability: [tool-use, self-verification]
  complexity: L1
  modality: text
  environment: closed
  family: recovery
  suite: basic
tools:
  get_balance:
    description: The balance of an account in the ledger.
    parameters: { type: object, properties: { account: { type: string } }, required: [account] }
    replies:
      - { error: The ledger is busy. Try again., times: 1 }
      - { when: { account: K-208 }, result: { balance: 7316, currency: EUR } }
      - error: There is no such account.
checks:
  - answer: { contains: 7316 }
