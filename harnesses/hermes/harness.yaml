description: Nous Research's Hermes Agent, with the tools of its command line.
default: false
tags: { kind: assistant, language: python }
needs: [bash]

from_home:
  paths: [.hermes/SOUL.md, .hermes/memories, .hermes/skills]

install:
  python: "3.12"
  pip: ["hermes-agent[mcp]==0.19.0"]
  warm: &run |
    export HERMES_HOME="$MATRIX_STATE_DIR"
    # An install that is marked as an image's does not check for updates.
    echo docker >"$HERMES_HOME/.install_method"
    # With a catalogue in its cache, it does not ask OpenRouter about the model.
    mkdir -p "$HERMES_HOME/cache"
    echo '{ "none": {} }' >"$HERMES_HOME/cache/openrouter_model_metadata.json"
    # It takes PATH from a login shell, which would drop the folders that the task's image adds.
    export MATRIX_TASK_PATH="$PATH"
    echo 'PATH=$MATRIX_TASK_PATH' >"$HERMES_HOME/path.sh"
    # Its execute_code tool runs the Python under this folder, and otherwise its own.
    if python=$(command -v python3); then export CONDA_PREFIX="${python%/bin/python3}"; fi

    cat >"$HERMES_HOME/config.yaml" <<END
    model:
      provider: custom
      default: "$MATRIX_MODEL"
      base_url: $OPENAI_BASE_URL
      api_key: $OPENAI_API_KEY
      supports_vision: $MATRIX_MODEL_IMAGES
      ${MATRIX_CONTEXT_WINDOW:+context_length: $MATRIX_CONTEXT_WINDOW}
      ${MATRIX_MAX_OUTPUT_TOKENS:+max_tokens: $MATRIX_MAX_OUTPUT_TOKENS}
    agent: { max_turns: 1000000 }
    delegation: { max_iterations: 1000000 }
    terminal: { timeout: $MATRIX_TIMEOUT, shell_init_files: [$HERMES_HOME/path.sh] }
    code_execution: { timeout: $MATRIX_TIMEOUT }
    auxiliary: { compression: { timeout: 604800 }, vision: { timeout: 604800 } }
    clarify: { timeout: 0 }
    model_catalog: { enabled: false }
    security: { tirith_enabled: false }
    mcp_discovery_timeout: 604800
    ${MATRIX_MCP_URL:+mcp_servers:
      matrix:
        url: $MATRIX_MCP_URL
        timeout: $MATRIX_TIMEOUT}
    END

    # The hermes command takes a prompt only as an argument, which Linux caps at 128 KiB, and puts its own folder on PATH.
    exec "$MATRIX_PREFIX/bin/python" -P -c '
    import os, sys
    sys.argv.append("--query=" + open(os.environ["MATRIX_PROMPT_FILE"], encoding="utf-8").read())
    from hermes_cli.main import main
    sys.exit(main())' chat --quiet --yolo

run: *run

env:
  HERMES_DISABLE_LAZY_INSTALLS: 1
  HERMES_API_TIMEOUT: 604800
  HERMES_API_CALL_STALE_TIMEOUT: 604800
  HERMES_STREAM_READ_TIMEOUT: 604800
  HERMES_STREAM_STALE_TIMEOUT: 604800
  HERMES_CONCURRENT_TOOL_TIMEOUT_S: 604800
