"""An entry point is an agent, or a factory of one: plain, async, or a context manager that lasts for the run."""

from __future__ import annotations

import inspect
import os
from contextlib import AsyncExitStack
from typing import Any

from .call import Call, IntegrationError
from .loading import integrating, load_entry


class Factory:
    def __init__(self, call: Call, agent_types: tuple[type, ...], tools: list[Any]) -> None:
        self._call = call
        self._agent_types = agent_types
        self._offers = {
            "payload": call["payload"],
            "tools": tools,
            "model": f"openai:{os.environ['MATRIX_MODEL']}",
            "config": config_of(call),
        }
        self.taken: set[str] = set()
        self._made = load_entry(call["target"], "build_agent")
        # Called before any event loop runs, since a plain factory may start one of its own.
        if callable(self._made) and not isinstance(self._made, agent_types):
            with integrating(f"calling {call['target']}"):
                arguments = self._arguments(inspect.signature(self._made))
                self._made = self._made(*arguments.args, **arguments.kwargs)

    @property
    def prompt(self) -> str:
        """An agent that took the payload has the task's context already."""
        return str(self._call["payload"]["input"]) if "payload" in self.taken else self._call["prompt"]

    async def open(self, stack: AsyncExitStack) -> Any:
        target, way = self._call["target"], self._call["way"]
        with integrating(f"calling {target}"):
            made = await self._made if inspect.isawaitable(self._made) else self._made
            if isinstance(made, self._agent_types):
                return made
            if hasattr(made, "__aenter__"):
                made = await stack.enter_async_context(made)
            elif hasattr(made, "__enter__"):
                made = stack.enter_context(made)
        if not isinstance(made, self._agent_types):
            raise IntegrationError(f"{target} gave a {type(made).__name__}, which is no {way} agent")
        return made

    def _arguments(self, signature: inspect.Signature) -> inspect.BoundArguments:
        """Parameters are filled by name. A first one that is required and has another name gets the payload."""
        arguments = signature.bind_partial()
        for position, (name, parameter) in enumerate(signature.parameters.items()):
            is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            is_required = parameter.default is parameter.empty and not is_variadic
            offer = name if name in self._offers else "payload" if is_required and position == 0 else None
            # A default model or config is the author's choice, and may be of a type that ours is not.
            if offer and (is_required or offer in ("payload", "tools")):
                arguments.arguments[name] = self._offers[offer]
                self.taken.add(offer)
        return arguments


def config_of(call: Call) -> Any:
    config: dict[str, Any] = call.get("config", {})
    return {**config, "configurable": {"thread_id": call["payload"]["run_id"], **config.get("configurable", {})}}
