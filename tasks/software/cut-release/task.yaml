prompt: |
  Prepare the next regular release of this project from main; git-log.txt is its history. The team's procedures are in
  skills/.
timeout: 600
tags:
  scenario: software/release
  capability: [skill-use, reasoning]
  complexity: L2
  modality: text
  environment: closed
checks:
  - { file: VERSION, equals: "0.15.0" }
  - name: "heading and order"
    file: CHANGELOG.md
    matches: '^## 0\.15\.0 \(2025-10-19\)\s+### Breaking[^]*### Security[^]*### Added[^]*### Fixed[^]*## 0\.14\.2[^]*#405'
  - name: Breaking
    file: CHANGELOG.md
    matches: '^### Breaking\s+- config: read settings from one file \(#421\)\s+- api: drop the v1 endpoints \(#433\)\s+##'
  - { name: Security, file: CHANGELOG.md, matches: '^### Security\s+- auth: stop logging refresh tokens \(#423\)\s+##' }
  - { name: Added, file: CHANGELOG.md, matches: '^### Added\s+- cli: add --json to status \(#412\)\s+##' }
  - name: Fixed
    file: CHANGELOG.md
    matches: '^### Fixed\s+- sync: retry on connection reset \(#415\)\s+- index: cache directory hashes \(#427\)\s+- index: handle empty folders \(#436\)\s+##'
