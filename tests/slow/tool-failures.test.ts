import assert from "node:assert/strict";
import { test } from "node:test";
import { CHAT } from "../../src/gateway/protocols/chat/index.ts";
import type { Tool } from "../../src/gateway/protocols/conversation.ts";
import { kindOfTool } from "../../src/gateway/record/tool-kinds.ts";
import { findShellTool } from "../../src/gateway/scripted/shell-tool.ts";
import { stringsOf } from "../../src/support/json.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const HARNESSES =
  "claude-code codex gemini-cli hermes mini-swe-agent minimal-many-tools openclaw opencode openhands pi qwen-code qwenpaw";

interface Trial {
  call: { name: string; arguments: object };
  fails: boolean;
}

/** Calls that go wrong in each way, and some that only show the text of an error. */
function trialsFor(harness: string, tools: Tool[]): Trial[] {
  const shell = findShellTool(tools, "/workspace");
  if (!shell) return [];
  const command = (text: string) => ({ name: shell.name, arguments: shell.argumentsFor(text) });
  const onFile = (kind: string, path: string, fails: boolean): Trial[] => {
    // OpenHands has one tool for files, which takes a command.
    const given = kind === "read" ? { command: "view" } : { command: "str_replace", old_str: "absent", new_str: "new" };
    const tool = tools.find(({ name }) => kindOfTool(name, given) === kind && !name.includes("image"));
    if (!tool) return [];
    const required = stringsOf(tool.parameters.required);
    const input = Object.fromEntries(required.map((key) => [key, /path/i.test(key) ? path : key]));
    if (required.includes("edits")) Object.assign(input, { edits: [{ oldText: "absent", newText: "new" }] });
    return [{ call: { name: tool.name, arguments: { ...input, ...(required.includes("command") && given) } }, fails }];
  };
  return [
    // OpenCode does not tell its model a command's exit code. OpenHands keeps one shell, which `exit` would end.
    { call: command(harness === "openhands" ? "(exit 3)" : "exit 3"), fails: harness !== "opencode" },
    { call: { name: shell.name, arguments: {} }, fails: true },
    { call: command("cat app.log"), fails: false },
    { call: { name: "teleport", arguments: {} }, fails: true },
    ...onFile("read", "/workspace/missing.txt", true),
    ...onFile("read", "/workspace/app.log", false),
    ...onFile("edit", "/workspace/app.log", true),
    ...tools
      .filter(({ name }) => name.endsWith("get_order"))
      .map(({ name }) => ({ call: { name, arguments: {} }, fails: true })),
    // This is how mini-swe-agent is ended.
    { call: command("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"), fails: false },
  ];
}

for (const harness of HARNESSES.split(" ")) {
  test(`the calls that fail in ${harness} are recorded as failed, and no others`, async () => {
    const made: Trial[] = [];
    await using provider = await startProvider(({ body }) => {
      const trial = trialsFor(harness, CHAT.readRequest(body).tools)[made.length];
      if (!trial) return "Done.";
      made.push(trial);
      return { toolCalls: [trial.call] };
    });
    const project = new Project({
      "models.yaml": { models: { chat: { api: "openai-chat", base_url: provider.url, model: "chat-only" } } },
      "tasks/try/task.yaml": {
        prompt: "Try each tool.",
        budget: { steps: 12 },
        tools: { get_order: { description: "Look up an order.", replies: [{ error: "No such order." }] } },
        checks: [{ answer: "Done." }],
      },
      "tasks/try/workspace/app.log": "Error: disk full\n",
    });
    await project.expect(0, "run", "--harnesses", harness);
    const calls = await project.sql("SELECT tool, result, failed FROM tool_calls ORDER BY step");
    assert.ok(made.length >= 5);
    assert.deepEqual(
      calls.map(({ failed }) => failed === true),
      made.map(({ fails }) => fails),
      JSON.stringify(calls, null, 2),
    );
  });
}
