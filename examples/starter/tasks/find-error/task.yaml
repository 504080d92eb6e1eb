prompt: Which service has the most errors in app.log? Reply with its name alone.
tags: { scenario: operations, complexity: L2 }
checks:
  - answer: { equals: billing, ignore_case: true }
