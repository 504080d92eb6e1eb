#!/usr/bin/env bash
set -euo pipefail
cp proxy.conf proxy.conf.bak
echo "I made the copy."
