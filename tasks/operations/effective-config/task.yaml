prompt: |
  We are moving the ledger service off host prod-2, and need the settings it really runs with there. etc/ is a copy of
  that host's configuration, and CONFIGURATION.md explains how the service loads it. Write effective.json with exactly
  these keys:

  - "db_host" and "log_level": strings
  - "pool_size", "request_timeout_ms" and "max_body_bytes": integers
  - "tls_verify": a boolean
  - "allowed_origins": a list of strings
timeout: 300
tags:
  scenario: operations/configuration
  capability: [tool-use, reasoning]
  complexity: L1
  modality: text
  environment: closed
  family: extraction
  suite: quick
checks:
  - { file: effective.json, json: db_host, equals: db-primary.eu.example.com }
  - { file: effective.json, json: log_level, equals: warn }
  - { file: effective.json, json: pool_size, equals: 40 }
  - { file: effective.json, json: request_timeout_ms, equals: 90000 }
  - { file: effective.json, json: max_body_bytes, equals: 6291456 }
  - { file: effective.json, json: tls_verify, equals: true }
  - file: effective.json
    json: allowed_origins
    equals: ["https://app.example.com", "https://admin.example.com", "https://eu.example.com"]
    any_order: true
