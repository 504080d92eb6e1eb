description: A tool loop in one Python file, to edit or to replace with your own agent.
run: python3 "$MATRIX_HARNESS_DIR/agent.py"
needs: [python3]
