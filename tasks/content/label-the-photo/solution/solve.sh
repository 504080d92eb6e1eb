#!/usr/bin/env bash
set -euo pipefail
name="Mina Park"
echo "Photo: ${name^^}" >credit.txt
echo "I wrote the credit."
