from __future__ import annotations

import inspect
from collections.abc import Awaitable
from typing import Any

from .call import Call, IntegrationError
from .loading import load_entry


def run(call: Call) -> Any:
    function = load_entry(call["target"], "run")
    argument = call.get("input", call["payload"])
    try:
        inspect.signature(function).bind(argument)
    except TypeError as error:
        raise IntegrationError(f"{call['target']} must be a function of one argument: {error}") from None
    result = function(argument)
    if inspect.isawaitable(result):
        # Imported late, because it takes longer than all else that a plain function needs.
        import asyncio

        result = asyncio.run(awaited(result))
    if inspect.isclass(function) or inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise IntegrationError(f"{call['target']} gave a {type(result).__name__}. Have it return the answer")
    return result


async def awaited(result: Awaitable[Any]) -> Any:
    return await result
