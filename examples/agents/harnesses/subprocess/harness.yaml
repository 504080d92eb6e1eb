description: A program that reads the payload on stdin and prints its answer. It needs only the task's python3.
agent:
  subprocess: python3 "$MATRIX_AGENT_DIR/agent.py"
needs: [python3]
