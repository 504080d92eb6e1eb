#!/usr/bin/env bash
set -euo pipefail
awk -F, '$2 == "Payroll" { print $3 }' directory.csv
