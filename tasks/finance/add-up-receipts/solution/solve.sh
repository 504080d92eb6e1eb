#!/usr/bin/env bash
set -euo pipefail
awk '{ sum += $1 } END { print sum }' receipts.txt >total.txt
echo "I wrote the sum."
