prompt: |
  Prepare the supplier payment run dated 12 June 2025 from payables.csv. Our procedures are in skills/. The bank rejects a
  file that is off by one character, so check yours.
timeout: 900
tags:
  scenario: finance/payables
  capability: [skill-use, planning, math, self-verification]
  complexity: L3
  modality: text
  environment: closed
checks:
  - name: "the bank file"
    file: payments.txt
    equals: |
      H2025061200438
      D4001773316SUD DRUCKEREI           0000128045V-104
      D5122094895CAFE + TRAITEUR DU PORT 0000028990V-117
      D0773021519NORTHERN PACKAGING SUPPL0001724955V-121
      T003000001881990889730
    weight: 3
  - { file: held.json, json: "$", equals: { V-130: bad_account, V-142: on_hold, V-155: nothing_due } }
