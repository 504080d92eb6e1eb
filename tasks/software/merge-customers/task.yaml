prompt: |
  Sign-up never checked for existing accounts, so our SQLite database holds duplicate customers. Write migration.sql to
  merge them. We will run it once, as one script with foreign keys on, against production, which has the tables in
  schema.sql and much messier data than sample.sql.

  - Customers are duplicates if their emails match, ignoring letter case and surrounding spaces. Guests, whose email is
    NULL or blank, are never merged, and their email becomes NULL. All other emails end up trimmed and in lower case.
  - The earliest created of a group survives with its id; on a tie, the lowest id.
  - The survivor takes the phone of the most recently created member that has one (not NULL; on a tie, the highest id),
    and stays opted in to marketing only if every member was.
  - Everything that pointed at a removed customer points at the survivor. No order, note or list membership is lost.
  - The survivor keeps its own referrer, but nobody may end up referred by themselves: make that NULL.
  - Afterwards the database itself must reject a second customer with the same email in any letter case, and still
    accept any number of guests.
timeout: 900
tags:
  scenario: software/database
  capability: [code, planning, reasoning, self-verification]
  complexity: L3
  modality: text
  environment: closed
checks:
  - { script: check.py }
