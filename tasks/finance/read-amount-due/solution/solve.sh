#!/usr/bin/env bash
set -euo pipefail
grep Balance bill.txt
