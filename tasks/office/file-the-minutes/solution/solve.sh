#!/usr/bin/env bash
set -euo pipefail
mkdir archive
mv minutes.txt archive/
echo "I moved the file."
