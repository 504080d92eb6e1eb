description: Qwen Code, in headless mode.
default: false
tags: { kind: coding, language: typescript }
needs: [bash]

from_home:
  paths: [.qwen/QWEN.md, .qwen/AGENTS.md, .qwen/rules, .qwen/skills, .qwen/commands, .qwen/agents]

install:
  node: 24.24.0
  npm: { "@qwen-code/qwen-code": 0.24.4 }
  warm: &run |
    export QWEN_HOME="$MATRIX_STATE_DIR" OPENAI_MODEL="$MATRIX_MODEL"
    [ -z "$MATRIX_MAX_OUTPUT_TOKENS" ] || export QWEN_CODE_MAX_OUTPUT_TOKENS="$MATRIX_MAX_OUTPUT_TOKENS"
    [ "$MATRIX_MODEL_IMAGES" = 1 ] && images=true || images=false
    [ -z "$MATRIX_CONTEXT_WINDOW" ] || window="\"contextWindowSize\": $MATRIX_CONTEXT_WINDOW,"
    [ -z "$MATRIX_MCP_URL" ] || tools="\"matrix\": { \"httpUrl\": \"$MATRIX_MCP_URL\", \"timeout\": ${MATRIX_TIMEOUT}000 }"
    cat >"$QWEN_HOME/settings.json" <<END
    {
      "general": { "enableAutoUpdate": false },
      "privacy": { "usageStatisticsEnabled": false },
      "model": {
        "maxToolCallsPerTurn": 0,
        "generationConfig": { $window "modalities": { "image": $images }, "timeout": 0, "streamIdleTimeoutMs": 0 }
      },
      "tools": { "shell": { "defaultTimeoutMs": 0 } },
      "mcpServers": { $tools }
    }
    END
    [ -d "$HOME" ] || export HOME="$MATRIX_STATE_DIR"
    # Its package ships ripgrep without the right to run.
    for rg in "$MATRIX_PREFIX"/node_modules/@qwen-code/qwen-code/vendor/ripgrep/*-linux/rg; do [ -x "$rg" ] || chmod 755 "$rg"; done
    # What its qwen command starts, but with the compile cache and without the task's NODE_OPTIONS.
    exec "$MATRIX_PREFIX/bin/node" --expose-gc "$MATRIX_PREFIX/node_modules/@qwen-code/qwen-code/cli.js" \
      --yolo --auth-type openai <"$MATRIX_PROMPT_FILE"

run: *run

env:
  # It would otherwise start itself again, under the task's NODE_OPTIONS.
  QWEN_CODE_NO_RELAUNCH: "true"
  QWEN_STREAM_MAX_LIFETIME_MS: 0
