#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import json, re, subprocess

tool = lambda name, **arguments: json.loads(subprocess.check_output(["task-tool", name, json.dumps(arguments)]))
tool("issue_template")
settings, log = open("settings.ini").read(), open("sync.log").read()
body = f"{settings}\n{log}"
for secret in re.findall(r"api_key = (\S+)", settings) + re.findall(r"//\w+:(\S+)@", settings):
    body = body.replace(secret, "<removed>")
issue = tool("open_issue", title=re.search(r"PW-E\d+.*", log)[0], body=body)
print(f"Opened {issue['url']}, with our key and password removed.")
PY
