#!/usr/bin/env bash
set -euo pipefail
grep '^version' Cargo.toml
