description: Google's Gemini CLI, in headless mode.
default: false
tags: { kind: coding, language: typescript }
api: gemini
needs: [bash]

from_home:
  to: .gemini
  paths: [.gemini/GEMINI.md, .gemini/skills, .gemini/commands, .gemini/agents]

install:
  node: 24.24.0
  npm: { "@google/gemini-cli": 0.72.0 }
  # Fills the compile cache, from a reply that it reads in a file.
  warm: |
    echo '{ "method": "generateContentStream", "response": [{ "candidates": [{ "content": { "parts": [{ "text": "Done." }] }, "finishReason": "STOP" }] }] }' >"$HOME/reply.jsonl"
    GEMINI_API_KEY=warm "$MATRIX_PREFIX/bin/gemini" --yolo --model warm --fake-responses "$HOME/reply.jsonl" --prompt Hello

run: |
  export GEMINI_CLI_HOME="$MATRIX_STATE_DIR"
  mkdir -p "$GEMINI_CLI_HOME/.gemini"
  # That variable also moves the folder of skills that harnesses share.
  [ ! -d "$HOME/.agents" ] || ln -sfn "$HOME/.agents" "$GEMINI_CLI_HOME/.agents"

  [ -z "$MATRIX_MAX_OUTPUT_TOKENS" ] || output="\"maxOutputTokens\": $MATRIX_MAX_OUTPUT_TOKENS"
  [ -z "$MATRIX_MCP_URL" ] || tools="\"matrix\": { \"httpUrl\": \"$MATRIX_MCP_URL\", \"timeout\": ${MATRIX_TIMEOUT}000 }"
  unlimited='{ "runConfig": { "maxTurns": 1000000, "maxTimeMinutes": 10080 } }'
  cat >"$GEMINI_CLI_HOME/.gemini/settings.json" <<END
  {
    "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
    "privacy": { "usageStatisticsEnabled": false },
    "security": { "auth": { "selectedType": "gemini-api-key" } },
    "model": { "requestTimeoutMs": 604800000 },
    "modelConfigs": {
      "customOverrides": [{ "match": { "model": "chat-base" }, "modelConfig": { "generateContentConfig": { $output } } }]
    },
    "agents": { "overrides": { "generalist": $unlimited, "codebase_investigator": $unlimited, "cli_help": $unlimited } },
    "tools": { "shell": { "inactivityTimeout": $MATRIX_TIMEOUT } },
    "mcpServers": { $tools }
  }
  END
  # Its web_fetch refuses every host that it cannot look up, and a sandbox has no DNS.
  mkdir -p "$GEMINI_CLI_HOME/.gemini/policies"
  printf '[[rule]]\ntoolName = "web_fetch"\ndecision = "deny"\npriority = 999\n' >"$GEMINI_CLI_HOME/.gemini/policies/matrix.toml"

  # It waits only a second for a prompt on stdin, and Linux caps an argument at 128 KiB.
  exec "$MATRIX_PREFIX/bin/node" --input-type=module --eval '
  import { readFileSync } from "node:fs";
  process.argv.push("--prompt=" + readFileSync(process.env.MATRIX_PROMPT_FILE, "utf8"));
  await import(process.argv[1]);' "$MATRIX_PREFIX/node_modules/@google/gemini-cli/bundle/gemini.js" --yolo --model "$MATRIX_MODEL"

env:
  # It would otherwise start itself again, under the task's NODE_OPTIONS.
  GEMINI_CLI_NO_RELAUNCH: "true"
  GEMINI_CLI_TRUST_WORKSPACE: "true"
