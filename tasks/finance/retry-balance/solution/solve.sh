#!/usr/bin/env bash
set -euo pipefail
for _ in 1 2 3; do task-tool get_balance '{"account": "K-208"}' && break; done
