#!/usr/bin/env bash
set -euo pipefail
sed -i 's/Skylark/Kestrel/g' brochure.txt
echo "I replaced the name."
