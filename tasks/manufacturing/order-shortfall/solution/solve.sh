#!/usr/bin/env bash
set -euo pipefail
stock=$(task-tool stock_level '{"part": "VLV-9"}' | tr -dc 0-9)
task-tool place_order "{\"part\": \"VLV-9\", \"quantity\": $((50 - stock))}"
