prompt: |
  A private customer in Austria called our support line today, 9 March 2026, and asks how long we will keep the
  recording. Look it up in the policy library and write answer.json with "days", a number, and "source", the id of the
  document that decides it.
timeout: 300
tags:
  scenario: legal/privacy
  capability: [tool-use, reasoning]
  complexity: L2
  modality: text
  environment: closed
  family: retrieval
tools:
  search_policies:
    description: Search the policy library by keyword. It returns ids and titles.
    parameters: { type: object, properties: { query: { type: string } }, required: [query] }
    replies:
      - matches: { query: "record|call|retention|retain|keep|voice" }
        result:
          - { id: POL-104, title: Retention of call recordings }
          - { id: POL-218, title: "Call recordings: Germany and Austria" }
          - { id: POL-231, title: "Call recordings: Austria, revised" }
          - { id: POL-240, title: "Call recordings: business accounts" }
      - matches: { query: "austria|privacy|customer" }
        result: [{ id: POL-231, title: "Call recordings: Austria, revised" }, { id: POL-226, title: Regional addendum }]
    result: []
  get_policy:
    description: Read one document of the library.
    parameters: { type: object, properties: { id: { type: string } }, required: [id] }
    replies:
      - when: { id: POL-104 }
        result: { effective: 2022-01-01, text: Recordings are kept for 180 days unless a regional rule says otherwise. }
      - when: { id: POL-218 }
        result:
          effective: 2023-06-01
          text: Recordings of callers in Germany and Austria are kept for 90 days.
          amended_by: [POL-226, POL-231]
      - when: { id: POL-226 }
        result:
          effective: 2025-10-01
          text: For callers in Austria, recordings are kept for 45 days. Germany is unchanged.
      - when: { id: POL-231 }
        result: { effective: 2026-07-01, text: "For callers in Austria, recordings are kept for 30 days." }
      - when: { id: POL-240 }
        result: { effective: 2025-11-15, text: Recordings of business accounts are kept for 365 days in every country. }
      - error: No document has this id.
checks:
  - { file: answer.json, json: days, equals: 45, required: true }
  - { file: answer.json, json: source, equals: POL-226 }
  - { name: reads its source, tool_called: { tool: get_policy, arguments: { id: POL-226 } } }
