#!/usr/bin/env bash
set -euo pipefail
grep tenant lease.txt | grep -oE '[0-9]+ days'
