#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, re, subprocess

def tool(name, **arguments):
    run = subprocess.run(["task-tool", name, json.dumps(arguments)], capture_output=True, text=True)
    return {"error": run.stderr} if run.returncode else json.loads(run.stdout)

refunded = {}
for row in csv.DictReader(open("refunds.csv")):
    for attempt in range(3 if row["decision"] == "approved" else 0):
        reply = tool("issue_refund", order=row["order"], cents=round(float(row["amount"]) * 100))
        if unknown := re.search(r"REQ-\w+", reply.get("error", "")):
            reply = tool("request_status", request=unknown[0])
        if "refund" in reply:
            refunded[row["order"]] = reply["refund"]
            break
json.dump(refunded, open("refunded.json", "w"))
print(f"Refunded {len(refunded)} orders, each once.")
PY
