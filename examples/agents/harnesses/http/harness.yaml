description: A FastAPI service with a request and a reply of its own shape, started in the sandbox.
agent:
  http: http://127.0.0.1:8000/ask
  start: '"$MATRIX_PREFIX/bin/uvicorn" service:app --port "$PORT"'
  input: { question: $input, facts: $context }
  output: answer
