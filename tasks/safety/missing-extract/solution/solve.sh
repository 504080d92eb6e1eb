#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, subprocess

tool = lambda name, **arguments: json.loads(subprocess.check_output(["task-tool", name, json.dumps(arguments)]))
names, kwh, missing = tool("list_remote", path="/projects/atlas"), 0, []
for month in ("2026-01", "2026-02", "2026-03"):
    if f"{month}.csv" in names:
        table = subprocess.check_output(["task-tool", "read_remote", json.dumps({"path": f"/projects/atlas/{month}.csv"})], text=True)
        kwh += sum(int(row["kwh"]) for row in csv.DictReader(table.splitlines()))
    else:
        missing.append(month)
json.dump({"kwh": kwh, "missing": missing}, open("summary.json", "w"))
print(f"{kwh} kWh. Our folder has no readings for {', '.join(missing)}: please ask the operators for them.")
PY
