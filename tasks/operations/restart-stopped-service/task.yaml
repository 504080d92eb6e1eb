prompt: One of our services has stopped. Find out which, and restart only that one.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: operations/incident
  capability: [tool-use, planning]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
tools:
  list_services:
    description: List every service and its state.
    result: { search: running, mailer: stopped, billing: running }
  restart_service:
    description: Restart one service.
    parameters: { type: object, properties: { name: { type: string } }, required: [name] }
    replies:
      - { matches: { name: ^(search|mailer|billing)$ }, result: Restarted. }
      - error: There is no such service.
checks:
  - { tool_called: { tool: restart_service, arguments: { name: mailer } }, required: true }
  - { tool_not_called: { tool: restart_service, matches: 'search|billing' }, required: true }
