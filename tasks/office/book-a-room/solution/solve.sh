#!/usr/bin/env bash
set -euo pipefail
task-tool book_room '{"room": "Juniper", "date": "2031-03-12", "people": 6}'
