#!/usr/bin/env bash
set -euo pipefail
tail -n +2 members.csv | cut -d, -f3 >emails.txt
echo "I wrote the addresses."
