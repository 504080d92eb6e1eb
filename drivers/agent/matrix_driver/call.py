from __future__ import annotations

from typing import Any, TypedDict


class Mappings(TypedDict, total=False):
    """The optional keys of harness.yaml, filled in with the task."""

    input: Any
    context: Any
    config: Any
    deps: Any
    deps_factory: str


class Call(Mappings):
    way: str
    target: str
    payload: dict[str, Any]
    prompt: str
    maps_output: bool


class IntegrationError(Exception):
    """The agent could not be put to the task, so no score would be fair."""
