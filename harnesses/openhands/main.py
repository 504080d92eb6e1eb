"""Runs the SDK's default agent on the task. The SDK has no command of its own."""

import os
from pathlib import Path

from openhands.sdk import LLM, AgentContext, Conversation, Tool
from openhands.sdk.conversation.response_utils import get_agent_final_response
from openhands.sdk.mcp.tool import MCPToolExecutor
from openhands.sdk.settings import OpenHandsAgentSettings
from openhands.tools import FileEditorTool, TaskTrackerTool, TerminalTool

env = os.environ


def limit(name: str) -> int | None:
    return int(env[name]) if env.get(name) else None


llm = LLM(
    model=f"openai/{env['MATRIX_MODEL']}",
    base_url=env["OPENAI_BASE_URL"],
    api_key=env["OPENAI_API_KEY"],
    api_mode="chat",
    timeout=604800,
    max_input_tokens=limit("MATRIX_CONTEXT_WINDOW"),
    max_output_tokens=limit("MATRIX_MAX_OUTPUT_TOKENS"),
    capability_overrides={"supports_vision": env["MATRIX_MODEL_IMAGES"] == "1"},
)
settings = OpenHandsAgentSettings(
    llm=llm,
    tools=[
        # It would use tmux in an image that has it, whose login shell drops the folders that the image adds to PATH.
        Tool(name=TerminalTool.name, params={"terminal_type": "subprocess"}),
        Tool(name=FileEditorTool.name),
        Tool(name=TaskTrackerTool.name),
    ],
    mcp_config={"matrix": {"url": env["MATRIX_MCP_URL"]}} if env.get("MATRIX_MCP_URL") else {},
    agent_context=AgentContext(load_user_skills=True, load_project_skills=True),
)
conversation = Conversation(
    settings.create_agent(),
    workspace=env["MATRIX_WORKSPACE"],
    persistence_dir=Path(env["MATRIX_STATE_DIR"], "conversations"),
    max_iteration_per_run=1_000_000,
    visualizer=None,
)
conversation.send_message(Path(env["MATRIX_PROMPT_FILE"]).read_text(encoding="utf-8"))
# No setting lifts the five minutes that an MCP tool gets.
for tool in conversation.agent.tools_map.values():
    if isinstance(tool.executor, MCPToolExecutor):
        tool.executor.timeout = float(env["MATRIX_TIMEOUT"])
conversation.run()
# It may give its answer to its finish tool, where no assistant text shows it.
Path(env["MATRIX_ANSWER_FILE"]).write_text(get_agent_final_response(conversation.state.events), encoding="utf-8")
