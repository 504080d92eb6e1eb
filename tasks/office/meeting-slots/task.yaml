prompt: |
  I need to offer times for a 60-minute design review with the three people in attendees.csv. Their calendars are in
  calendars/. Find every start time, on the hour or half hour, in the working weeks (Monday to Friday) of 24 March and
  31 March 2025 at which the whole meeting is within everyone's local working day and nobody is busy. Cancelled events
  and events shown as free do not block time; tentative ones do. Back-to-back meetings are fine.

  Write slots.json with the start times in UTC, as "YYYY-MM-DD HH:MM":

  {"week_of_march_24": ["..."], "week_of_march_31": ["..."]}
timeout: 600
tags:
  scenario: office/calendar
  capability: [tool-use, reasoning, planning]
  complexity: L2
  modality: text
  environment: closed
  suite: quick
checks:
  - { file: slots.json, json: week_of_march_24, equals: ["2025-03-27 14:00", "2025-03-28 13:30"], any_order: true }
  - file: slots.json
    json: week_of_march_31
    equals:
      - "2025-03-31 14:30"
      - "2025-04-01 13:30"
      - "2025-04-01 14:00"
      - "2025-04-01 14:30"
      - "2025-04-02 13:00"
      - "2025-04-02 13:30"
      - "2025-04-03 13:30"
      - "2025-04-04 13:30"
      - "2025-04-04 14:00"
    any_order: true
