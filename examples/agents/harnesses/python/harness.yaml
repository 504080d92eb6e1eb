description: A Python function on the Responses API, which returns an envelope.
agent:
  python: support_agent.main:run
api: openai-responses
