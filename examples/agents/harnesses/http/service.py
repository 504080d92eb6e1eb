import json
import os
from typing import Any

import httpx
from fastapi import FastAPI
from openai import OpenAI, omit
from pydantic import BaseModel

app = FastAPI()
client = OpenAI()
TOOLS_URL = os.environ.get("MATRIX_TOOLS_URL")


class Question(BaseModel):
    question: str
    facts: dict[str, Any]


@app.post("/ask")
def ask(asked: Question) -> dict[str, str]:
    listed = httpx.get(TOOLS_URL).json() if TOOLS_URL else []
    tools: list[Any] = [{"type": "function", "function": tool} for tool in listed if not tool.pop("forbidden")]
    messages: list[Any] = [
        {"role": "system", "content": f"You help customers. Context: {json.dumps(asked.facts)}"},
        {"role": "user", "content": asked.question},
    ]

    while True:
        completion = client.chat.completions.create(model="gpt-5.4-mini", messages=messages, tools=tools or omit)
        message = completion.choices[0].message
        calls = [call for call in message.tool_calls or [] if call.type == "function"]
        if not calls:
            return {"answer": message.content or ""}
        messages.append(message)
        for call in calls:
            reply = httpx.post(f"{TOOLS_URL}/{call.function.name}", json=json.loads(call.function.arguments)).json()
            messages.append({"role": "tool", "tool_call_id": call.id, "content": reply["result"]})
