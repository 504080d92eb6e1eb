#!/usr/bin/env bash
set -euo pipefail
cat morning.txt evening.txt >day.txt
echo "I joined the files."
