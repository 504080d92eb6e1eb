"""An agent with one tool. matrix gives it a prompt, a workspace and a model's address, and records the rest."""

import json
import os
import subprocess
from pathlib import Path
from urllib.request import Request, urlopen

SHELL = {
    "name": "shell",
    "description": "Run a shell command in the workspace.",
    "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}


def ask(messages: list[dict]) -> dict:
    body = {"model": os.environ["MATRIX_MODEL"], "messages": messages, "tools": [{"type": "function", "function": SHELL}]}
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urlopen(Request(url, json.dumps(body).encode(), {"content-type": "application/json"})) as reply:
        return json.load(reply)["choices"][0]["message"]


def shell(arguments: str) -> str:
    try:
        command = json.loads(arguments)["command"]
    except (ValueError, KeyError, TypeError):
        return 'Give the arguments as {"command": "..."}.'
    done = subprocess.run(command, shell=True, capture_output=True, text=True, errors="replace")
    return done.stdout + done.stderr


messages = [{"role": "user", "content": Path(os.environ["MATRIX_PROMPT_FILE"]).read_text(encoding="utf-8")}]
while (message := ask(messages)).get("tool_calls"):
    messages.append(message)
    for call in message["tool_calls"]:
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": shell(call["function"]["arguments"])})
