/** A stand-in that would take any length lists a window, so only what a harness was told can keep its history within it. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { CHAT } from "../../src/gateway/protocols/chat/index.ts";
import { textOf } from "../../src/gateway/protocols/conversation.ts";
import { findShellTool } from "../../src/gateway/scripted/shell-tool.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const WINDOW = 128_000;
const STEPS = 26;

/** Each with the name of a model whose real window it knows to be larger. */
const HARNESSES = {
  "claude-code": "claude-opus-5-5",
  codex: "gpt-5.4",
  hermes: "gpt-5.4",
  openclaw: "gpt-5.4",
  opencode: "gpt-5.4",
  openhands: "gpt-5.4",
  pi: "gpt-5.4",
  "qwen-code": "qwen3.7-plus",
  qwenpaw: "qwen3.7-plus",
};

/** About 7,000 tokens. */
function musing(step: number): string {
  return Array.from(
    { length: 500 },
    (_, line) => `Note ${step}-${line} says that the ledger for this day is right.`,
  ).join("\n");
}

for (const [harness, id] of Object.entries(HARNESSES)) {
  test(`${harness} keeps a long conversation within the window that it is told`, async (context) => {
    const sizes: number[] = [];
    await using provider = await startProvider(
      ({ body }) => {
        const { tools, messages } = CHAT.readRequest(body);
        const shell = findShellTool(tools, "/workspace");
        const last = messages.at(-1);
        const wantsSummary =
          last?.role === "user" && /\b(create|write|produce)\b.{0,60}summary/is.test(textOf(last.parts));
        if (!shell || (wantsSummary && sizes.length > 0)) return "<summary>The ledger is being checked.</summary>";
        if (sizes.push(Math.ceil(JSON.stringify(body).length / 4)) > STEPS) return "Done.";
        const call = { name: shell.name, arguments: shell.argumentsFor(`echo ${sizes.length}`) };
        return { text: musing(sizes.length), toolCalls: [call] };
      },
      [{ id, max_model_len: WINDOW }],
    );
    const project = new Project({
      "tasks/long/task.yaml": { prompt: "Check the ledger.", timeout: 600, checks: [{ answer: { contains: "Done" } }] },
    });
    project.env = { VLLM_BASE_URL: provider.url };
    await project.expect(0, "run", "--models", `vllm/${id}`, "--harnesses", harness);
    context.diagnostic(`thousands of tokens: ${sizes.map((size) => Math.round(size / 1000)).join(" ")}`);
    assert.ok(sizes.length > STEPS);
    assert.ok(Math.max(...sizes) > WINDOW / 2 && Math.max(...sizes) <= WINDOW);
  });
}
