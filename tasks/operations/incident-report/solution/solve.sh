#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, re
from collections import Counter, defaultdict
from datetime import datetime, timedelta, timezone

skew = dict(re.findall(r"^(\S+) +([+-]\d+) s", open("clock-audit.txt").read(), re.M))
tenants = {row["tenant"]: row for row in csv.DictReader(open("tenants.csv"))}
attempts, errors = defaultdict(list), []
for host in ("edge-1", "edge-2"):
    for stamp, request, tenant, status in re.findall(r'\[(.*)\] (\w+) (\S+) "POST /v1/checkout" (\d+)', open(f"logs/{host}.log").read()):
        if tenant in tenants:
            attempts[request, tenant].append(int(status))
            if int(status) >= 500:
                errors.append(datetime.strptime(stamp, "%d/%b/%Y:%H:%M:%S %z") - timedelta(seconds=int(skew[host])))

failed = Counter(tenant for (_, tenant), statuses in attempts.items() if min(statuses) >= 500)
(database,) = {tenants[tenant]["orders_db"] for tenant in failed}
changes = [c for c in map(json.loads, open("changes.jsonl")) if c["target"] == database and c["result"] == "applied"]
started = min(errors).astimezone(timezone.utc)
cause = [c["id"] for c in changes if c["at_ms"] / 1000 <= started.timestamp()][-1]
fix = [c["id"] for c in changes if c["at_ms"] / 1000 > started.timestamp()][0]
json.dump({
    "impact_started": f"{started:%T}", "causing_change": cause, "fixing_change": fix, "failed_requests": failed.total(),
    "tenants_owed_credit": sorted(t for t, count in failed.items() if count >= 2 and tenants[t]["plan"] != "free"),
}, open("incident.json", "w"), indent=2)
print(f"{cause} starved {database} of connections, and {fix} undid it. See incident.json.")
PY
