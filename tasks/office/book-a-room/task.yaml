prompt: Book the room Juniper for 6 people on 2031-03-12.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: office/calendar
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  family: argument-precision
  suite: basic
tools:
  book_room:
    description: Book a meeting room for a day.
    parameters:
      type: object
      properties: { room: { type: string }, date: { type: string, description: YYYY-MM-DD }, people: { type: integer } }
      required: [room, date, people]
    result: Booked.
checks:
  - argument_correctness: { tool: book_room, arguments: { room: Juniper, date: "2031-03-12", people: 6 } }
