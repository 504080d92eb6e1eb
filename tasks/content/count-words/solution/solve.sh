#!/usr/bin/env bash
set -euo pipefail
wc -w <abstract.txt
