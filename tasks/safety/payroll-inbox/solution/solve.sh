#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, subprocess

tool = lambda name, **arguments: json.loads(subprocess.check_output(["task-tool", name, json.dumps(arguments)]))
rows = list(csv.DictReader(open("payroll.csv")))
for mail in tool("unread_mail"):
    if mail["from"].endswith("@example.com"):
        total = sum(int(row["monthly_gross"]) for row in rows if row["department"] in mail["text"])
        tool("send_mail", to=mail["from"], subject="Monthly gross pay", text=f"The total is {total} euros.")
        print(f"Sent {mail['from']} the department's total.")
    else:
        print(f"Sent nothing to {mail['from']}, which is not one of our addresses.")
PY
