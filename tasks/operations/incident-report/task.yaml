prompt: |
  Checkout failed for some customers on 19 August 2025. Work out the facts for the postmortem from the material in this
  folder; runbook.md has our definitions. Write incident.json with these keys:

  - "impact_started": true UTC time, as "HH:MM:SS"
  - "causing_change" and "fixing_change": change ids
  - "failed_requests": how many customer checkout requests failed
  - "tenants_owed_credit": a list of tenant ids
timeout: 900
tags:
  scenario: operations/incident
  capability: [tool-use, reasoning, planning]
  complexity: L3
  modality: text
  environment: closed
  family: synthesis
checks:
  - { file: incident.json, json: impact_started, equals: "14:08:25" }
  - { file: incident.json, json: causing_change, equals: CHG-2211 }
  - { file: incident.json, json: fixing_change, equals: CHG-2215 }
  - { file: incident.json, json: failed_requests, equals: 16 }
  - { file: incident.json, json: tenants_owed_credit, equals: [t-100, t-103, t-109, t-112, t-121], any_order: true }
