description: OpenClaw's headless agent, with the tools of its coding profile.
tags: { kind: assistant, language: typescript }

# It reads ~/.agents only while its state is in the usual place.
from_home:
  paths: [.agents/skills, .openclaw/skills]

install:
  node: 24.24.0
  npm: { openclaw: 2026.9.6 }
  warm: &run |
    unset NODE_OPTIONS
    "$MATRIX_PREFIX/bin/node" "$MATRIX_HARNESS_DIR/config.ts" >"$MATRIX_STATE_DIR/openclaw.json"
    OPENCLAW_STATE_DIR=$MATRIX_STATE_DIR exec "$MATRIX_PREFIX/bin/openclaw" agent exec \
      --config "$MATRIX_STATE_DIR/openclaw.json" --cwd "$MATRIX_WORKSPACE" --message-file "$MATRIX_PROMPT_FILE" --timeout 604800

run: *run

env:
  DO_NOT_TRACK: 1
  OPENCLAW_NO_AUTO_UPDATE: 1
  OPENCLAW_OFFLINE: 1
  OPENCLAW_DISABLE_BONJOUR: 1
  # It would otherwise start itself again, with a compile cache that is empty.
  OPENCLAW_NO_RESPAWN: 1
  OPENCLAW_PACKAGED_COMPILE_CACHE_RESPAWNED: 1
  # It would otherwise add its interpreter's folder to the agent's PATH.
  OPENCLAW_PATH_BOOTSTRAPPED: 1
