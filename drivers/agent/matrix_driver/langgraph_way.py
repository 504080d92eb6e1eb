from __future__ import annotations

import asyncio
from contextlib import AsyncExitStack
from typing import Any

from langchain_core.runnables import Runnable, RunnableBinding
from langchain_core.tools import BaseTool
from langgraph.graph import StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.store.memory import InMemoryStore

from .call import Call, IntegrationError
from .factories import Factory, config_of
from .loading import integrating
from .results import envelope, plain, text_of
from .task_tools import TaskTool, task_tools


def run(call: Call) -> Any:
    factory = Factory(call, (Runnable, StateGraph), [native(tool) for tool in task_tools()])
    state = asyncio.run(invoke(factory, call))
    if isinstance(state, dict) and state.get("__interrupt__"):
        raise RuntimeError(f"the graph stopped to wait for a person: {state['__interrupt__']}")
    return state if call["maps_output"] else envelope(answer_in(plain(state)))


async def invoke(factory: Factory, call: Call) -> Any:
    async with AsyncExitStack() as stack:
        runnable = await factory.open(stack)
        with integrating("preparing the graph"):
            runnable = runnable.compile() if isinstance(runnable, StateGraph) else runnable
            graph: Any = runnable.bound if isinstance(runnable, RunnableBinding) else runnable
            state = call.get("input", {"messages": [{"role": "user", "content": factory.prompt}]})
            check_input(graph, state)
            check_tools(graph, factory, call)
            options = context_for(graph, call)
            # A LangGraph server gives every graph a store, so graphs written for one count on it.
            if getattr(graph, "store", False) is None:
                graph.store = InMemoryStore()
        config = config_of(call)
        if needs_blocking_call(graph):
            return await asyncio.to_thread(runnable.invoke, state, config, **options)
        return await runnable.ainvoke(state, config, **options)


def native(tool: TaskTool) -> BaseTool:
    # Not a StructuredTool, which keeps an argument named `config` for itself.
    class Served(BaseTool):
        def _run(self, /, **arguments: Any) -> str:
            return tool.call(arguments)

    return Served(name=tool.name, description=tool.description, args_schema={"properties": {}, **tool.parameters})


def check_input(graph: Any, state: Any) -> None:
    """LangGraph drops keys that a graph's state lacks, and would run it without the task."""
    builder = getattr(graph, "builder", None)
    keys = list(builder.schemas[builder.input_schema]) if builder else ["__root__"]
    unknown = [key for key in state if key not in keys] if isinstance(state, dict) else ["text"]
    if unknown and keys != ["__root__"]:
        raise IntegrationError(
            f"the graph's input has no {', '.join(unknown)}, only {', '.join(keys)}. "
            f"Say where the task goes, as in `input: {{ {keys[0]}: $prompt }}`"
        )


def check_tools(graph: Any, factory: Factory, call: Call) -> None:
    """Tools cannot be added to a finished graph, and one that has none of the task's cannot do it."""
    allowed = {tool["name"] for tool in call["payload"]["allowed_tools"]}
    if not allowed or "tools" in factory.taken or not hasattr(graph, "get_subgraphs"):
        return
    graphs = [graph, *(subgraph for _, subgraph in graph.get_subgraphs(recurse=True))]
    nodes = [node.bound for each in graphs for node in getattr(each, "nodes", {}).values()]
    own = {name for node in nodes if isinstance(node, ToolNode) for name in node.tools_by_name}
    # One that was built from the payload may run tools in a node of its own making.
    if not own & allowed and (own or "payload" not in factory.taken):
        raise IntegrationError(
            f"the graph has none of the task's tools ({', '.join(sorted(allowed))}). "
            "Name a factory with a `tools` parameter as its entry point"
        )


def context_for(graph: Any, call: Call) -> dict[str, Any]:
    """With no context at all, `runtime.context` is None and not the schema's defaults."""
    schema = getattr(graph, "context_schema", None)
    if schema is None:
        return {"context": call["context"]} if "context" in call else {}
    with integrating(f"filling {schema.__name__} from `context`"):
        return {"context": schema(**call.get("context", {}))}


def needs_blocking_call(graph: Any) -> bool:
    """Some checkpointers, such as SQLite's and Postgres's, have no async methods."""
    name = type(getattr(graph, "checkpointer", None)).__name__
    return name in ("SqliteSaver", "PostgresSaver")


def answer_in(state: Any) -> Any:
    if not isinstance(state, (dict, list)):
        return state
    if isinstance(state, dict) and state.get("structured_response") is not None:
        return state["structured_response"]
    messages = state.get("messages") if isinstance(state, dict) else state
    if not messages:
        raise IntegrationError(f"the graph's state has no messages. Set `output` to one of: {', '.join(state)}")
    last = messages[-1]
    if not isinstance(last, dict):
        return last[-1] if isinstance(last, list) else last
    if last.get("type", last.get("role")) in ("human", "user"):
        raise IntegrationError("the graph's last message is the user's. Say where its answer is with `output`")
    return text_of(last["content"])
