from dataclasses import dataclass

from pydantic_ai import Agent, RunContext


@dataclass
class Deps:
    shop: str


agent = Agent("openai-responses:gpt-5-mini", deps_type=Deps)


@agent.instructions
def introduce(context: RunContext[Deps]) -> str:
    return f"You help the customers of {context.deps.shop}."
