#!/usr/bin/env bash
set -euo pipefail
rm spool/*.tmp
echo "I deleted the temporary files."
