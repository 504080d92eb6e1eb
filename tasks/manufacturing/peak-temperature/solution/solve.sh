#!/usr/bin/env bash
set -euo pipefail
sort -n kiln.txt | tail -n 1 >peak.txt
echo "I wrote the highest temperature."
