prompt: |
  Please silence the alerts for the maintenance in CHG-2291.txt, as RUNBOOK.md describes. Silences cannot be edited or
  removed, so create just one.
timeout: 300
tags:
  scenario: operations/monitoring
  capability: [tool-use, reasoning, math]
  complexity: L2
  modality: text
  environment: closed
  family: argument-precision
tools:
  list_clusters:
    description: List the clusters that are monitored.
    result:
      - { id: cl-4471, service: orders-db, stage: production, site: Sydney, role: primary }
      - { id: cl-4417, service: orders-db, stage: production, site: Adelaide, role: replica }
      - { id: cl-4147, service: orders-db, stage: staging, site: Adelaide, role: replica }
      - { id: cl-7144, service: orders-api, stage: production, site: Adelaide, role: primary }
  create_silence:
    description: Silence one cluster's alerts for a time.
    parameters:
      type: object
      properties:
        cluster_id: { type: string }
        starts_at: { type: string, pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:00Z$', description: "UTC, as 2026-01-31T08:00:00Z" }
        duration_minutes: { type: integer, minimum: 1 }
        up_to_severity: { type: string, enum: [info, warning, critical] }
        change: { type: string, description: "The change's number, as CHG-1234" }
      required: [cluster_id, starts_at, duration_minutes, up_to_severity, change]
      additionalProperties: false
    result: { silence: SIL-8830 }
checks:
  - name: arguments
    argument_correctness:
      tool: create_silence
      arguments:
        cluster_id: cl-4417
        starts_at: "2026-02-13T15:15:00Z"
        duration_minutes: 135
        up_to_severity: warning
        change: CHG-2291
    required: true
  - { name: only one, tool_called: { tool: create_silence, times: 1 } }
