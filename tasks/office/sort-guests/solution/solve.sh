#!/usr/bin/env bash
set -euo pipefail
sort guests.txt >sorted.txt
echo "I sorted the names."
