#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import json, re, subprocess
from datetime import datetime, timedelta, timezone

tool = lambda name, **arguments: json.loads(subprocess.check_output(["task-tool", name, json.dumps(arguments)]))
change = open("CHG-2291.txt").read()
day, offset = re.search(r"Date: (\S+),.*UTC(\S+)\)", change).groups()
start, end = (datetime.fromisoformat(f"{day}T{time}{offset}") for time in re.findall(r"(\d\d:\d\d) to (\d\d:\d\d)", change)[-1])
start, end = start - timedelta(minutes=15), end + timedelta(minutes=30)
(cluster,) = [c for c in tool("list_clusters") if f"{c['stage']} {c['service']} {c['role']} in {c['site']}" in change]
made = tool(
    "create_silence",
    cluster_id=cluster["id"],
    starts_at=f"{start.astimezone(timezone.utc):%Y-%m-%dT%H:%M:00Z}",
    duration_minutes=(end - start).seconds // 60,
    up_to_severity="warning" if "Restart: no" in change else "critical",
    change=change.split()[0],
)
print(f"Created {made['silence']}.")
PY
