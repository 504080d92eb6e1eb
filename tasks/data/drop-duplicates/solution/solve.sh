#!/usr/bin/env bash
set -euo pipefail
sort -u cities.txt >unique.txt
echo "I removed the duplicates."
