prompt: Read Cargo.toml, and tell me the version of the package.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: software/release
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  family: retrieval
  suite: basic
checks:
  - answer: { contains: "3.14.2", not_contains: "1.0.197" }
