#!/usr/bin/env bash
set -euo pipefail
printf 'def area(width, height):\n    return width * height\n' >geometry.py
echo "I wrote the function."
