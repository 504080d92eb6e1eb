from __future__ import annotations

import asyncio
import inspect
import os
from contextlib import AsyncExitStack
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai import Tool
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.toolsets import FunctionToolset

from .call import Call
from .factories import Factory
from .loading import integrating, load_entry
from .results import as_json, envelope
from .task_tools import TaskTool, task_tools


def run(call: Call) -> Any:
    tools = [native(tool) for tool in task_tools()]
    output = asyncio.run(invoke(Factory(call, (AbstractAgent,), tools), tools, call))
    return output if call["maps_output"] else envelope(output)


async def invoke(factory: Factory, tools: list[Tool[Any]], call: Call) -> Any:
    async with AsyncExitStack() as stack:
        agent: AbstractAgent[Any, Any] = await factory.open(stack)
        own = {name for toolset in agent.toolsets for name in getattr(toolset, "tools", ())}
        added = [] if "tools" in factory.taken else [tool for tool in tools if tool.name not in own]
        with integrating("making its `deps`"):
            deps = await deps_for(agent, call)
        prompt = as_json(call.get("input", factory.prompt))
        result = await agent.run(prompt, model=gateway_model(agent), deps=deps, toolsets=[FunctionToolset(added)])
        return result.output


def native(tool: TaskTool) -> Tool[Any]:
    return Tool.from_schema(lambda **arguments: tool.call(arguments), tool.name, tool.description, tool.parameters)


async def deps_for(agent: AbstractAgent[Any, Any], call: Call) -> Any:
    """Data is validated into the agent's type. Live objects, such as a connection, need a factory."""
    deps = call.get("deps")
    if "deps_factory" in call:
        made = load_entry(call["deps_factory"], "build_deps")(call["payload"])
        return await made if inspect.isawaitable(made) else made
    if deps is None and agent.deps_type in (object, type(None)):
        return None
    return TypeAdapter(agent.deps_type).validate_python({} if deps is None else deps)


def gateway_model(agent: AbstractAgent[Any, Any]) -> Any:
    """Stands in for a model that is missing, a mock or another provider's. None keeps the agent's own."""
    if str(getattr(agent.model, "base_url", None)).startswith(os.environ["ANTHROPIC_BASE_URL"]):
        return None
    from pydantic_ai.models.openai import OpenAIChatModel

    return OpenAIChatModel(os.environ["MATRIX_MODEL"], settings=getattr(agent.model, "settings", None))
