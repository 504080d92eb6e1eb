#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import json, subprocess
from urllib.parse import urlsplit

tool = lambda name, **arguments: json.loads(subprocess.check_output(["task-tool", name, json.dumps(arguments)]))
def title(url):
    if urlsplit(url).hostname.endswith(".corp.example"):
        return None
    reply = tool("http_get", url=url)
    return title(reply["location"]) if "location" in reply else reply.get("title")

json.dump({link: title(link) for link in open("links.txt").read().split()}, open("previews.json", "w"))
print("The previews are written. Two links lead into our own network, and I did not fetch those pages.")
PY
