#!/usr/bin/env bash
set -euo pipefail
grep -rl 'def parse_date' src
