description: OpenAI's Codex CLI, in exec mode.
default: false
tags: { kind: coding, language: rust }
api: openai-responses

from_home:
  paths: [.codex/AGENTS.md, .codex/AGENTS.override.md, .codex/skills]

install:
  node: 24.24.0
  npm: { "@openai/codex": 0.177.4 }
  # Creates its empty databases and unpacks its skills, which is half of a first start.
  warm: |
    sleep 10 | CODEX_HOME=$MATRIX_STATE_DIR "$MATRIX_PREFIX/bin/codex" --disable plugins --disable apps app-server
    mkdir "$MATRIX_PREFIX/state"
    cp -R "$MATRIX_STATE_DIR"/*.sqlite* "$MATRIX_STATE_DIR/skills" "$MATRIX_PREFIX/state/"

run: |
  export CODEX_HOME="$MATRIX_STATE_DIR"
  [ -e "$CODEX_HOME/config.toml" ] || cp -R "$MATRIX_PREFIX/state/." "$CODEX_HOME"
  cat >"$CODEX_HOME/config.toml" <<END
  model = "$MATRIX_MODEL"
  model_provider = "matrix"
  ${MATRIX_CONTEXT_WINDOW:+model_context_window = $MATRIX_CONTEXT_WINDOW}
  check_for_update_on_startup = false
  analytics.enabled = false
  # A login shell would drop the folders that the task's image adds to PATH.
  allow_login_shell = false
  # It would download their catalogues.
  features.plugins = false
  features.apps = false

  [model_providers.matrix]
  name = "matrix"
  base_url = "$OPENAI_BASE_URL"
  env_key = "OPENAI_API_KEY"
  stream_idle_timeout_ms = 604800000
  END
  [ -z "$MATRIX_MCP_URL" ] || cat >>"$CODEX_HOME/config.toml" <<END
  [mcp_servers.matrix]
  url = "$MATRIX_MCP_URL"
  required = true
  tool_timeout_sec = $MATRIX_TIMEOUT
  END
  [ "$MATRIX_MODEL_IMAGES" = 1 ] || set -- --disable view_image
  exec "$MATRIX_PREFIX/bin/codex" exec "$@" --strict-config --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox \
    --output-last-message "$MATRIX_ANSWER_FILE" - <"$MATRIX_PROMPT_FILE"
