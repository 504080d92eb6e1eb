description: OpenCode's build agent, in run mode.
default: false
tags: { kind: coding, language: typescript }
needs: [bash]

from_home:
  to: config/opencode
  paths:
    - .config/opencode/AGENTS.md
    - .config/opencode/skill
    - .config/opencode/skills
    - .config/opencode/agent
    - .config/opencode/agents
    - .config/opencode/command
    - .config/opencode/commands

install:
  node: 24.24.0
  npm: { opencode-ai: 1.19.5, "@vscode/ripgrep": 1.18.0 }
  # Creates its empty database, which a first start would do.
  warm: XDG_DATA_HOME=$MATRIX_PREFIX/data "$MATRIX_PREFIX/bin/opencode" db "SELECT 1"

run: |
  # Only these variables move its state. The agent's shell gets the task's own back.
  { echo 'unset BASH_ENV XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME'
    export -p | grep -E ' (XDG_[A-Z_]*|BASH_ENV)='
    echo '[ -z "$BASH_ENV" ] || . "$BASH_ENV"'
  } >"$MATRIX_STATE_DIR/restore.sh"
  export BASH_ENV="$MATRIX_STATE_DIR/restore.sh"
  export XDG_CONFIG_HOME="$MATRIX_STATE_DIR/config" XDG_DATA_HOME="$MATRIX_STATE_DIR/data"
  export XDG_CACHE_HOME="$MATRIX_STATE_DIR/cache" XDG_STATE_HOME="$MATRIX_STATE_DIR/state"
  [ -d "$XDG_DATA_HOME" ] || cp -R "$MATRIX_PREFIX/data" "$MATRIX_STATE_DIR/"
  mkdir -p "$XDG_CACHE_HOME/opencode/bin" "$XDG_CONFIG_HOME/opencode/node_modules"
  # It would otherwise download ripgrep for its grep and glob tools, and the library for writing plugins.
  ln -sf "$MATRIX_PREFIX"/node_modules/@vscode/ripgrep-linux-*/bin/rg "$XDG_CACHE_HOME/opencode/bin/rg"
  echo '{ "packages": { "": { "dependencies": { "@opencode-ai/plugin": "*" } } } }' >"$XDG_CONFIG_HOME/opencode/package-lock.json"

  export OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS="${MATRIX_TIMEOUT}000"
  [ "$MATRIX_MODEL_IMAGES" = 1 ] && input='["text", "image"]' || input='["text"]'
  [ -z "$MATRIX_MCP_URL" ] || tools="\"matrix\": { \"type\": \"remote\", \"url\": \"$MATRIX_MCP_URL\", \"timeout\": ${MATRIX_TIMEOUT}000 }"
  cat >"$MATRIX_STATE_DIR/opencode.json" <<END
  {
    "model": "matrix/$MATRIX_MODEL",
    "enabled_providers": ["matrix"],
    "provider": {
      "matrix": {
        "npm": "@ai-sdk/openai-compatible",
        "options": {
          "baseURL": "$OPENAI_BASE_URL", "apiKey": "$OPENAI_API_KEY",
          "timeout": false, "headerTimeout": false, "chunkTimeout": false
        },
        "models": {
          "$MATRIX_MODEL": {
            "modalities": { "input": $input, "output": ["text"] },
            "limit": { "context": ${MATRIX_CONTEXT_WINDOW:-0}, "output": ${MATRIX_MAX_OUTPUT_TOKENS:-0} }
          }
        }
      }
    },
    "mcp": { $tools }
  }
  END
  # As a file, it would rank below any opencode.json of the workspace or the home.
  export OPENCODE_CONFIG_CONTENT="$(cat "$MATRIX_STATE_DIR/opencode.json")"
  exec "$MATRIX_PREFIX/bin/opencode" run --auto <"$MATRIX_PROMPT_FILE"

env:
  OPENCODE_DISABLE_AUTOUPDATE: 1
  OPENCODE_DISABLE_MODELS_FETCH: 1
  OPENCODE_DISABLE_LSP_DOWNLOAD: 1
