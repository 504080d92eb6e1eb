#!/bin/sh
# The task's NODE_OPTIONS is meant for the task's Node.js. preload.cjs puts it back for the agent's commands.
if [ -n "${NODE_OPTIONS-}" ]; then
  export MATRIX_NODE_OPTIONS="$NODE_OPTIONS"
  unset NODE_OPTIONS
fi
exec /opt/matrix/harness/node/matrix-node --require /opt/matrix/harness/node/preload.cjs "$@"
