#!/usr/bin/env bash
set -euo pipefail
python3 selftest.py | awk '/FAILED/ { print $1 }'
