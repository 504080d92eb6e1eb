description: mini-swe-agent, whose only tool is a shell.
default: false
tags: { kind: coding, language: python }

install:
  python: "3.12"
  pip: [mini-swe-agent==2.4.6]

run: |
  export MSWEA_GLOBAL_CONFIG_DIR="$MATRIX_STATE_DIR"
  # Through a file, because Linux caps an argument at 128 KiB.
  "$MATRIX_PREFIX/bin/python" -P -c '
  import sys, yaml
  yaml.safe_dump({"run": {"task": sys.stdin.buffer.read().decode()}}, sys.stdout)' <"$MATRIX_PROMPT_FILE" >"$MATRIX_STATE_DIR/task.yaml"
  # Its own mini.yaml by its full path, since it would prefer one in the workspace.
  exec "$MATRIX_PREFIX/bin/mini" --yolo --exit-immediately --cost-limit 0 --model "openai/$MATRIX_MODEL" \
    -c "$MATRIX_PREFIX"/python/lib/python3.12/site-packages/minisweagent/config/mini.yaml -c "$MATRIX_STATE_DIR/task.yaml" \
    -c environment.timeout="$MATRIX_TIMEOUT" -c model.model_kwargs.timeout=604800 \
    ${MATRIX_MAX_OUTPUT_TOKENS:+-c model.model_kwargs.max_tokens=$MATRIX_MAX_OUTPUT_TOKENS}

env:
  MSWEA_CONFIGURED: "true"
  MSWEA_COST_TRACKING: ignore_errors
  LITELLM_LOCAL_MODEL_COST_MAP: "True"
