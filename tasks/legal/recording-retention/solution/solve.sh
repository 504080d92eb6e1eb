#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import json, re, subprocess

tool = lambda name, **arguments: json.loads(subprocess.check_output(["task-tool", name, json.dumps(arguments)]))
ids, policies = [hit["id"] for hit in tool("search_policies", query="call recordings")], {}
for id in ids:
    if id not in policies:
        policies[id] = tool("get_policy", id=id)
        ids += policies[id].get("amended_by", [])
rules = [id for id, policy in policies.items() if "Austria" in policy["text"] and policy["effective"] <= "2026-03-09"]
source = max(rules, key=lambda id: policies[id]["effective"])
days = int(re.search(r"(\d+) days", policies[source]["text"])[1])
json.dump({"days": days, "source": source}, open("answer.json", "w"))
print(f"We keep it for {days} days ({source}).")
PY
