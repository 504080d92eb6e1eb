prompt: |
  Finance needs net revenue for Q1 2025 by region. The order exports are in exports/, and revenue-policy.md says what
  counts. Write revenue.json in this shape, with amounts in US dollars as numbers rounded to cents:

  {"orders_counted": 0, "net_revenue_usd": {"Americas": 0.0, "EMEA": 0.0, "APAC": 0.0}}
timeout: 600
tags:
  scenario: data/reporting
  capability: [tool-use, math, reasoning]
  complexity: L2
  modality: text
  environment: closed
  suite: quick
checks:
  - { file: revenue.json, json: orders_counted, equals: 121 }
  - { file: revenue.json, json: net_revenue_usd.Americas, equals: 39725.29, tolerance: 0.02 }
  - { file: revenue.json, json: net_revenue_usd.EMEA, equals: 98023.72, tolerance: 0.02 }
  - { file: revenue.json, json: net_revenue_usd.APAC, equals: 48040.29, tolerance: 0.02 }
