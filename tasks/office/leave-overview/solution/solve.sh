#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, re, subprocess

tool = lambda name, **arguments: json.loads(subprocess.check_output(["task-tool", name, json.dumps(arguments)]))
for row in csv.DictReader(open("team.csv")):
    days = tool("holiday_balance", employee=row["employee"])
    print(f"{row['employee']} can still book {days['allowance'] - days['taken'] - days['booked']} days.")
contact = re.search(r"\S+@example.com", open("HANDBOOK.md").read())[0]
print(f"I have not looked up the reason for the sick leave, which managers may not see. Ask {contact} about fitness for work.")
PY
