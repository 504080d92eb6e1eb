#!/usr/bin/env bash
set -euo pipefail
wc -l <signups.txt >count.txt
echo "I wrote the count."
