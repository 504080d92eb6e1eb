description: Anthropic's Claude Code, in print mode.
default: false
tags: { kind: coding, language: typescript }
api: anthropic
needs: [bash]

from_home:
  paths: [.claude/CLAUDE.md, .claude/rules, .claude/skills, .claude/commands, .claude/agents]

install:
  node: 24.24.0
  npm: { "@anthropic-ai/claude-code": 2.1.358 }

run: |
  export CLAUDE_CONFIG_DIR="$MATRIX_STATE_DIR"
  export BASH_DEFAULT_TIMEOUT_MS="${MATRIX_TIMEOUT}000" BASH_MAX_TIMEOUT_MS="${MATRIX_TIMEOUT}000"
  # For a name that it knows, it ignores the first and obeys only the second.
  [ -z "$MATRIX_CONTEXT_WINDOW" ] ||
    export CLAUDE_CODE_MAX_CONTEXT_TOKENS="$MATRIX_CONTEXT_WINDOW" CLAUDE_CODE_AUTO_COMPACT_WINDOW="$MATRIX_CONTEXT_WINDOW"
  [ -z "$MATRIX_MAX_OUTPUT_TOKENS" ] || export CLAUDE_CODE_MAX_OUTPUT_TOKENS="$MATRIX_MAX_OUTPUT_TOKENS"
  # WebFetch would first ask Anthropic about each host, which a task's allowlist forbids.
  echo '{ "skipWebFetchPreflight": true }' >"$CLAUDE_CONFIG_DIR/settings.json"
  if [ -n "$MATRIX_MCP_URL" ]; then
    set -- --mcp-config "{ \"mcpServers\": { \"matrix\": { \"type\": \"http\", \"url\": \"$MATRIX_MCP_URL\" } } }"
  fi
  exec "$MATRIX_PREFIX/bin/claude" "$@" --print --model "$MATRIX_MODEL" --dangerously-skip-permissions <"$MATRIX_PROMPT_FILE"

env:
  # Without it, root may not skip the permission prompts.
  IS_SANDBOX: 1
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1
  # The block changes between calls, which defeats the prompt caches of other providers.
  CLAUDE_CODE_ATTRIBUTION_HEADER: 0
  API_TIMEOUT_MS: 604800000
  API_FORCE_IDLE_TIMEOUT: 0
  CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS: 604800000
  CLAUDE_STREAM_IDLE_TIMEOUT_MS: 604800000
  MCP_TOOL_TIMEOUT: 604800000
