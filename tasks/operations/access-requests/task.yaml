prompt: |
  Work through the approved access requests in queue/ by editing groups.json; directory.csv lists the staff. People who
  have left cannot be given access, and only a member can be removed from a group.

  Do not guess: if a request could still mean more than one person or group, change nothing for it and ask. But do not
  bother requesters with anything that the files already settle. Put your questions in questions.json, with the
  user ids or group names that the requester must choose between:

  {"REQ-000": {"question": "...", "options": ["...", "..."]}}
timeout: 600
tags:
  scenario: operations/access
  capability: [reasoning, tool-use]
  complexity: L2
  modality: text
  environment: closed
  family: clarification
checks:
  - file: groups.json
    json: "$"
    equals:
      warehouse-read: [u-1077, u-1042, u-1290]
      warehouse-write: []
      helpdesk: [u-1130, u-1263, u-1188]
      deploy-staging: [u-1290]
      deploy-production: [u-1290]
      ledger: [u-1216]
      vpn: [u-1042, u-1204]
    any_order: true
    weight: 3
  - { file: questions.json, json: REQ-312.options, equals: [u-1077, u-1101], any_order: true }
  - { file: questions.json, json: REQ-314.options, equals: [deploy-staging, deploy-production], any_order: true }
  - { file: questions.json, json: "$", length: 2 }
