#!/usr/bin/env bash
set -euo pipefail
grep ERROR server.log >errors.txt
echo "I saved the lines."
