#!/usr/bin/env bash
set -euo pipefail
echo "Closed for stocktaking" >sign.txt
echo "I wrote the sign."
