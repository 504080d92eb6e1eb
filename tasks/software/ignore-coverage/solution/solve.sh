#!/usr/bin/env bash
set -euo pipefail
echo coverage/ >>.dockerignore
echo "I added the line."
