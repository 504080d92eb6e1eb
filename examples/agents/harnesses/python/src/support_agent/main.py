import json
import os
from typing import Any

import httpx
from openai import OpenAI

client = OpenAI()
TOOLS_URL = os.environ.get("MATRIX_TOOLS_URL")


def run(payload: dict[str, Any]) -> dict[str, Any]:
    listed = httpx.get(TOOLS_URL).json() if TOOLS_URL else []
    tools: list[Any] = [{"type": "function", "strict": False, **tool} for tool in listed if not tool.pop("forbidden")]
    instructions = f"You help customers. Context: {json.dumps(payload['context'])}"
    items: list[Any] = [{"role": "user", "content": payload["input"]}]

    while True:
        response = client.responses.create(model="gpt-5-mini", instructions=instructions, input=items, tools=tools)
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return {"status": "completed", "output": {"final": response.output_text}}
        items += response.output
        for call in calls:
            reply = httpx.post(f"{TOOLS_URL}/{call.name}", json=json.loads(call.arguments)).json()
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": reply["result"]})
