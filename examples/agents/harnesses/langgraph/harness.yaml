description: A LangGraph graph with a state of its own, made by an async factory that takes the task's tools.
agent:
  langgraph: graph:build_graph
  input: { question: $prompt }
  output: answer
