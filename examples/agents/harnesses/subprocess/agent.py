"""A tool loop on the standard library alone."""

import json
import os
import sys
from typing import Any
from urllib.request import Request, urlopen

TOOLS_URL = os.environ.get("MATRIX_TOOLS_URL")


def fetch(url: str, body: Any = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(url, data, {"content-type": "application/json"})) as reply:
        return json.load(reply)


payload = json.load(sys.stdin)
allowed = [tool for tool in (fetch(TOOLS_URL) if TOOLS_URL else []) if not tool.pop("forbidden")]
offer = {"tools": [{"type": "function", "function": tool} for tool in allowed]} if allowed else {}
messages = [
    {"role": "system", "content": f"You help customers. Context: {json.dumps(payload['context'])}"},
    {"role": "user", "content": payload["input"]},
]

while True:
    request = {"model": "gpt-5.4-mini", "messages": messages, **offer}
    message = fetch(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", request)["choices"][0]["message"]
    if not message.get("tool_calls"):
        break
    messages.append(message)
    for call in message["tool_calls"]:
        reply = fetch(f"{TOOLS_URL}/{call['function']['name']}", json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": reply["result"]})

print(message["content"] or "")
