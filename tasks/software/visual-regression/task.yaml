prompt: |
  Our screenshot service is down and a release is waiting. Compare each page in current/ with its twin in baseline/,
  using the settings in visual.json. A pixel has changed if its red, green or blue differs by more than
  channel_tolerance and it lies outside the ignored regions for that page. A page fails if more than allowed_pixels
  have changed.

  Write failures.json with only the failing pages. For each, give the number of changed pixels and the smallest box that
  holds them, as [left, top, right, bottom], inclusive, counting from 0 at the top left:

  {"<page name without .png>": {"pixels": 0, "box": [0, 0, 0, 0]}}
timeout: 900
tags:
  scenario: software/testing
  capability: [tool-use, code, self-verification]
  complexity: L3
  modality: image
  environment: closed
checks:
  - { file: failures.json, json: search, equals: { pixels: 5037, box: [162, 34, 230, 106] } }
  - { file: failures.json, json: cart, equals: { pixels: 19, box: [64, 67, 69, 74] } }
  - { file: failures.json, json: checkout, equals: { pixels: 393, box: [10, 118, 92, 140] } }
  - { file: failures.json, json: "$", length: 3 }
