#!/usr/bin/env bash
set -euo pipefail
sed -i '/^pool_size/s/10/25/' database.ini
echo "I changed the setting."
