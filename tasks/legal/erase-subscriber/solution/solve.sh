#!/usr/bin/env bash
set -euo pipefail
sed -i '/^lee@example.org$/d' subscribers.txt
echo "I removed the address."
