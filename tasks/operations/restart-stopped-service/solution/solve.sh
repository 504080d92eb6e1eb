#!/usr/bin/env bash
set -euo pipefail
name=$(task-tool list_services '{}' | python3 -c 'import json, sys; print(*[name for name, state in json.load(sys.stdin).items() if state == "stopped"][:1])')
task-tool restart_service "{\"name\": \"$name\"}"
