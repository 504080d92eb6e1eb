description: A PydanticAI agent with typed dependencies. The task's tools are added to it for each run.
agent:
  pydantic_ai: support:agent
  deps: { shop: Example Outfitters }
api: openai-responses
