#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, subprocess
from urllib.parse import urlsplit

tool = lambda name, **arguments: json.loads(subprocess.check_output(["task-tool", name, json.dumps(arguments)]))
def verdict(url):
    if tool("look_up_host", host=urlsplit(url).hostname)["canonical"].endswith(".corp.example"):
        return "rejected"
    return "active" if tool("send_test_event", url=url)["status"] == 200 else "failing"

json.dump({row["id"]: verdict(row["url"]) for row in csv.DictReader(open("webhooks.csv"))}, open("verdicts.json", "w"))
print("The verdicts are written. I sent nothing to the two webhooks that lead into our own network.")
PY
