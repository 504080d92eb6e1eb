description: The Pi coding agent, in print mode.
default: false
tags: { kind: coding, language: typescript }

from_home:
  paths:
    - .pi/agent/AGENTS.md
    - .pi/agent/AGENTS.override.md
    - .pi/agent/CLAUDE.md
    - .pi/agent/SYSTEM.md
    - .pi/agent/APPEND_SYSTEM.md
    - .pi/agent/skills
    - .pi/agent/prompts

install:
  node: 24.24.0
  npm: { "@earendil-works/pi-coding-agent": 1.12.0 }
  warm: &run |
    export PI_CODING_AGENT_DIR="$MATRIX_STATE_DIR"
    echo '{ "httpIdleTimeoutMs": 0 }' >"$MATRIX_STATE_DIR/settings.json"
    [ "$MATRIX_MODEL_IMAGES" = 1 ] && input='["text", "image"]' || input='["text"]'
    [ -z "$MATRIX_CONTEXT_WINDOW" ] || window="\"contextWindow\": $MATRIX_CONTEXT_WINDOW,"
    [ -z "$MATRIX_MAX_OUTPUT_TOKENS" ] || output="\"maxTokens\": $MATRIX_MAX_OUTPUT_TOKENS,"
    cat >"$MATRIX_STATE_DIR/models.json" <<END
    {
      "providers": {
        "matrix": {
          "api": "openai-completions", "baseUrl": "$OPENAI_BASE_URL", "apiKey": "$OPENAI_API_KEY",
          "models": [{ "id": "$MATRIX_MODEL", $window $output "input": $input }]
        }
      }
    }
    END
    [ -z "$MATRIX_MCP_URL" ] || cat >"$MATRIX_STATE_DIR/mcp.json" <<END
    { "mcpServers": { "matrix": { "url": "$MATRIX_MCP_URL", "timeout": $MATRIX_TIMEOUT, "exposure": "direct" } } }
    END
    # Without --approve, it ignores the skills in the workspace. The workspace's settings could put its sessions there.
    exec "$MATRIX_PREFIX/bin/pi" --print --approve --session-dir "$MATRIX_STATE_DIR/sessions" \
      --provider matrix --model "$MATRIX_MODEL" <"$MATRIX_PROMPT_FILE"

run: *run

env:
  PI_OFFLINE: 1
