#!/usr/bin/env bash
set -euo pipefail
task-tool exchange_rate '{"base": "EUR", "quote": "PLN"}' | python3 -c 'import json, sys; print(200 * json.load(sys.stdin)["rate"], "PLN")'
