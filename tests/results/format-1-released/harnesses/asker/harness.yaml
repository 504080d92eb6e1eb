api: openai-chat
run: bash "$MATRIX_PROMPT_FILE"
