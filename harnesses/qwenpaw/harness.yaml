description: AgentScope's QwenPaw, with the tools and skills of its default agent.
default: false
tags: { kind: assistant, language: python }

from_home:
  to: from-home
  paths:
    - .qwenpaw/workspaces/default/AGENTS.md
    - .qwenpaw/workspaces/default/SOUL.md
    - .qwenpaw/workspaces/default/PROFILE.md
    - .qwenpaw/workspaces/default/MEMORY.md
    - .qwenpaw/workspaces/default/skills
    - .qwenpaw/workspaces/default/skill.json

install:
  python: "3.12"
  pip: [qwenpaw==2.2.2.post1]
  warm: |
    export QWENPAW_WORKING_DIR="$MATRIX_STATE_DIR/qwenpaw"
    "$MATRIX_PREFIX/bin/qwenpaw" init --defaults --accept-security
    cd "$QWENPAW_WORKING_DIR/workspaces/default"
    # The first conversation would otherwise be spent on asking the user for a name and a personality.
    rm BOOTSTRAP.md
    "$MATRIX_PREFIX/bin/python" - <<END
    import json, pathlib
    file = pathlib.Path("agent.json")
    agent = json.loads(file.read_text())
    agent["approval_level"] = "OFF"
    agent["running"].update(max_iters=1000000, shell_command_timeout=604800, llm_acquire_timeout=604800)
    agent["running"]["loop"]["iteration"]["enabled"] = False
    file.write_text(json.dumps(agent))
    END
    mv "$QWENPAW_WORKING_DIR" "$MATRIX_PREFIX/"

# `qwenpaw task` offers the model a single tool.
acp: true
run: |
  export QWENPAW_WORKING_DIR="$MATRIX_STATE_DIR/qwenpaw" OPENAI_MODEL="$MATRIX_MODEL"
  if [ ! -d "$QWENPAW_WORKING_DIR" ]; then
    cp -R "$MATRIX_PREFIX/qwenpaw" "$MATRIX_STATE_DIR/"
    cp -R "$MATRIX_STATE_DIR/from-home/." "$QWENPAW_WORKING_DIR/workspaces/default"
  fi
  [ "$MATRIX_MODEL_IMAGES" = 1 ] && images=true || images=false
  export QWENPAW_MODEL_INFO_JSON="{
    \"supports_image\": $images,
    \"max_input_tokens\": ${MATRIX_CONTEXT_WINDOW:-null},
    \"max_output_tokens\": ${MATRIX_MAX_OUTPUT_TOKENS:-null}
  }"
  exec "$MATRIX_PREFIX/bin/qwenpaw" acp --runtime-provider openai-env --local-diagnostics

env:
  QWENPAW_TELEMETRY_DISABLED: 1
  QWENPAW_DISABLE_KEYRING: 1
  QWENPAW_LLM_STREAM_FIRST_CONTENT_TIMEOUT: 0
  QWENPAW_LLM_STREAM_IDLE_TIMEOUT: 0
