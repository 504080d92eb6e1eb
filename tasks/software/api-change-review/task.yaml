prompt: |
  A pull request replaces api/current.json with api/proposed.json and calls it "a tidy-up, fully backward compatible".
  The generator reordered the file, so the diff is useless. Review it against COMPATIBILITY.md, and use traffic.csv to
  see who would be hurt. Write review.json:

  - "breaking_operations": the operationId of each current operation that the change breaks
  - "clients_to_warn": each client that called one of them successfully (2xx) on or after 2025-09-01
timeout: 900
tags:
  scenario: software/review
  capability: [reasoning, code]
  complexity: L3
  modality: text
  environment: closed
  family: change-review
checks:
  - file: review.json
    json: breaking_operations
    equals: [listShipments, getShipment, listEvents, bookPickup, listManifests, listInvoices]
    any_order: true
  - file: review.json
    json: clients_to_warn
    equals: [warehouse-app, tracking-page, finance-export, merchant-portal]
    any_order: true
