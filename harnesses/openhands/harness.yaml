description: The default agent of the OpenHands SDK, without a browser.
default: false
tags: { kind: coding, language: python }
needs: [bash]

from_home:
  paths: [.openhands/SOUL.md, .openhands/skills, .openhands/microagents]

install:
  python: "3.12"
  pip: [openhands-sdk==1.73.1, openhands-tools==1.73.1]
  warm: &run |
    export OH_PERSISTENCE_DIR="$MATRIX_STATE_DIR"
    exec "$MATRIX_PREFIX/bin/python" "$MATRIX_HARNESS_DIR/main.py"

run: *run

env:
  OPENHANDS_SUPPRESS_BANNER: 1
  # Its commands would otherwise yield the processor to those of every other harness.
  OH_TERMINAL_PROCESS_PRIORITY: none
  LITELLM_LOCAL_MODEL_COST_MAP: "True"
