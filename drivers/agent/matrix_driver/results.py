"""Turns whatever an agent returns into JSON."""

from __future__ import annotations

import dataclasses
import enum
import json
import math
from collections.abc import Mapping
from typing import Any


def as_json(result: Any) -> str:
    """A text stays as it is, so that it is read like the output of a subprocess."""
    return result.encode(errors="replace").decode() if isinstance(result, str) else json.dumps(plain(result))


def envelope(answer: Any) -> dict[str, Any]:
    return {"output": {"final": answer} if isinstance(answer, str) else {"structured": answer}}


def text_of(content: Any) -> str:
    """A message's content is a text, or from the Responses and Anthropic clients a list of blocks."""
    if isinstance(content, str):
        return content
    return "".join(
        part if isinstance(part, str) else part["text"] if part.get("type") == "text" else "" for part in content
    )


def plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [plain(item) for item in value]
    if hasattr(value, "content_blocks"):
        return {**plain(dict(value)), "content": text_of(value.content)}
    if hasattr(type(value), "model_dump"):
        return plain(value.model_dump())
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
