#!/bin/sh
# The task's PYTHON* variables and user packages are ignored here, and stay set for the agent's commands.
exec /opt/matrix/harness/python/bin/python3 -E -s "$@"
