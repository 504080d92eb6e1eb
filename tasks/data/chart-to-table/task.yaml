prompt: |
  The grid operator published chart.png without its data, and our forecast needs the numbers. Every value in the chart
  is a multiple of 5. Write series.json, with one number for each month, from left to right, in the units of the chart:

  {"gas": [], "wind": [], "solar": [], "price": []}
timeout: 600
tags:
  scenario: data/visualization
  capability: [tool-use, reasoning, math]
  complexity: L2
  modality: image
  environment: closed
  family: extraction
checks:
  - { file: series.json, json: gas, equals: [35, 30, 25, 30, 45, 60] }
  - { file: series.json, json: wind, equals: [70, 55, 45, 30, 25, 40] }
  - { file: series.json, json: solar, equals: [15, 30, 50, 65, 60, 35] }
  - { file: series.json, json: price, equals: [90, 75, 55, 50, 70, 105] }
