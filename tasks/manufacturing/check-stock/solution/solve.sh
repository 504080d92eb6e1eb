#!/usr/bin/env bash
set -euo pipefail
task-tool stock_level '{"part": "BRG-62"}'
