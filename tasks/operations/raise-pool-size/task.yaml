prompt: In database.ini, change pool_size to 25. Leave the other settings as they are.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: operations/configuration
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - file: database.ini
    matches: ['^\[database\]$', '^host = db1$', '^pool_size *= *25$', '^retry_limit = 10$']
    length: 4
