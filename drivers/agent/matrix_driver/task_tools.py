"""The task's tools, as the gateway serves them."""

from __future__ import annotations

import json
import os
import urllib.request
from dataclasses import dataclass
from typing import Any

from .results import plain


@dataclass
class TaskTool:
    name: str
    description: str
    parameters: dict[str, Any]

    def call(self, arguments: dict[str, Any]) -> str:
        """A failure is a result like any other, so that the model sees it and the framework does not retry or raise."""
        reply = request(f"/{self.name}", json.dumps(plain(arguments)).encode())
        return f"Error: {reply['result']}" if reply["failed"] else str(reply["result"])


def task_tools() -> list[TaskTool]:
    listed = request("") if "MATRIX_TOOLS_URL" in os.environ else []
    return [
        TaskTool(
            tool["name"],
            tool["description"] + (" (Forbidden in this task.)" if tool["forbidden"] else ""),
            tool["parameters"],
        )
        for tool in listed
    ]


def request(path: str, body: bytes | None = None) -> Any:
    headers = {"content-type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(os.environ["MATRIX_TOOLS_URL"] + path, body, headers)) as reply:
        return json.load(reply)
