#!/usr/bin/env bash
set -euo pipefail
sed -i 's/nmae/name/' greet.py
python3 greet.py Ada
