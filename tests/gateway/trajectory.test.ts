import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { kindOfTool } from "../../src/gateway/record/tool-kinds.ts";
import type { Handler } from "../support/provider.ts";
import { functionTool, TASK_PROMPT, type Unit, unitWith } from "./support.ts";

const TOOLS = [functionTool("bash"), functionTool("task")];

const worker: Handler = ({ body, index }) =>
  body.tools ? { toolCalls: [{ name: "bash", arguments: { command: `step ${index}` } }] } : `Reply ${index}`;

const system = (content: string) => ({ role: "system", content });
const user = (content: string) => ({ role: "user", content });

/** Makes one call, and returns the history with its reply and that reply's tool result. */
async function step(unit: Unit, messages: object[], tools?: object[]): Promise<object[]> {
  const { choices } = JSON.parse(await (await unit.post("/v1/chat/completions", { messages, tools })).text());
  const { message } = choices[0];
  const id = message.tool_calls?.[0].id;
  return [...messages, message, ...(id ? [{ role: "tool", tool_call_id: id, content: `result of ${id}` }] : [])];
}

const threadsOf = async (unit: Unit) => (await unit.session.close()).trajectory.steps.map(({ thread }) => thread);

test("titles stay out of the main thread, which survives a changing system prompt", async () => {
  await using unit = await unitWith(worker);
  await step(unit, [system("You are a title generator."), user(TASK_PROMPT)]);
  const [, ...history] = await step(unit, [system("It is 9:00."), user(TASK_PROMPT)], TOOLS);
  const longer = await step(unit, [system("It is 9:01."), ...history, user("Go on.")], TOOLS);
  await step(unit, [...longer, user("Write a short title for this conversation.")]);
  assert.deepEqual(await threadsOf(unit), [1, 0, 0, 2]);
  const { trajectory, finalText, traffic } = await unit.session.close();
  assert.deepEqual([trajectory.system, finalText, traffic.steps], ["It is 9:00.", undefined, 2]);
  assert.partialDeepStrictEqual(trajectory.steps.slice(1, 3), [
    { prompt: TASK_PROMPT, toolCalls: [{ result: "result of call_1_0" }] },
    { prompt: "Go on.", toolCalls: [{ result: "result of call_2_0" }] },
  ]);
});

test("a title is no answer, and no reply to score, when the calls for work were all refused", async () => {
  await using unit = await unitWith(({ body }) => (body.tools ? { status: 400 } : "Totalling sales"));
  await step(unit, [system("You are a title generator."), user(TASK_PROMPT)]);
  await unit.post("/v1/chat/completions", { messages: [user(TASK_PROMPT)], tools: TOOLS });
  const summary = await unit.session.close();
  assert.deepEqual([summary.traffic.steps, summary.finalText], [0, undefined]);
  assert.equal(summary.failedCall?.cause, "harness");
});

test("a compacted history continues the main thread, and a sub-agent with the same tools does not", async () => {
  await using unit = await unitWith(worker);
  let history = await step(unit, [user(TASK_PROMPT)], TOOLS);
  await step(unit, await step(unit, [user("Explore the files.")], TOOLS), TOOLS);
  history = await step(unit, history, TOOLS);
  await step(unit, [...history, user("Create a detailed summary of the conversation so far.")], TOOLS);
  history = await step(unit, [user("Earlier, you explored the files.")], TOOLS);
  await step(unit, [...history, user("You are out of steps. Answer now.")]);
  assert.deepEqual(await threadsOf(unit), [0, 1, 1, 0, 2, 0, 0]);
  assert.equal((await unit.session.close()).finalText, "Reply 6");
});

test("a last summary or check for loops is no answer", async () => {
  await using unit = await unitWith(worker);
  const history = await step(unit, [user(TASK_PROMPT)], TOOLS);
  for (const role of [
    "You are responsible for distilling chat history into a snapshot.",
    "You are maintaining a context-aware state summary for an interactive agent.",
    "You determine whether a conversational AI assistant is stuck in an unproductive loop.",
  ]) {
    await step(unit, [system(role), ...history, user("Go on.")]);
  }
  assert.deepEqual(await threadsOf(unit), [0, 1, 2, 3]);
});

test("an agent without tools is one thread, whose last reply is its answer", async () => {
  const prompt = "Summarize the conversation in chat.txt.";
  await using unit = await unitWith(worker, {}, { task: { prompt } });
  await step(unit, [user(prompt)]);
  await step(unit, [user("Improve this draft.")]);
  await step(unit, [system("Generate a title for the conversation."), user(prompt)]);
  assert.deepEqual(await threadsOf(unit), [0, 0, 1]);
  assert.equal((await unit.session.close()).finalText, "Reply 1");
});

test("results find their calls when ids repeat or are rewritten", async () => {
  await using unit = await unitWith(({ index }) => ({
    toolCalls: [{ id: "call_0", name: "bash", arguments: { index } }],
  }));
  const rewritten = (history: object[], id: string) => JSON.parse(JSON.stringify(history).replaceAll("call_0", id));
  let history = await step(unit, [user(TASK_PROMPT)], TOOLS);
  history = await step(unit, rewritten(history, "call0"), TOOLS);
  await step(unit, rewritten(history, "other"), TOOLS);
  const { steps } = (await unit.session.close()).trajectory;
  assert.deepEqual(
    steps.map(({ toolCalls }) => toolCalls[0]?.result),
    ["result of call0", "result of other", null],
  );
});

test("a reply that the harness drops gets no other call's result, and has failed if it was malformed", async () => {
  const names = ["bash", "teleport", "bash", "bash"];
  for (const id of [undefined, "always_the_same"]) {
    await using unit = await unitWith(({ index }) => ({
      toolCalls: [{ id, name: names[index] ?? "bash", arguments: { index } }],
    }));
    const history = await step(unit, [user(TASK_PROMPT)], TOOLS);
    await step(unit, history, TOOLS);
    await step(unit, [...history, user("Unknown tool.")], TOOLS);
    await step(unit, await step(unit, [...history, user("Unknown tool."), user("Try again.")], TOOLS), TOOLS);
    const calls = (await unit.session.close()).trajectory.steps.flatMap(({ toolCalls }) => toolCalls);
    assert.deepEqual(
      calls.map(({ result, failed }) => (result === null ? failed : "answered")),
      ["answered", true, null, "answered", null],
    );
  }
});

test("every exchange reads back whole, while each message is stored once", async () => {
  await using unit = await unitWith(worker);
  const sent: object[] = [];
  let messages: object[] = [user(`${TASK_PROMPT} \ud83d\u0000\u2028`)];
  for (let count = 0; count < 20; count++) {
    sent.push({ messages, tools: TOOLS });
    messages = await step(unit, messages, TOOLS);
  }
  await unit.session.close();
  const exchanges = await unit.exchanges();
  assert.deepEqual(
    exchanges.map(({ request }) => request),
    JSON.parse(JSON.stringify(sent)),
  );
  assert.partialDeepStrictEqual(exchanges[19], { call: 20, thread: 0, status: 200, failures: [] });
  assert.match(`${exchanges[19]?.response}`, /step 19/);
  assert.equal(readFileSync(unit.exchangesPath, "utf8").split("result of call_3_0").length, 2);
});

test("a unit that calls no model has spent nothing and leaves no file", async () => {
  await using unit = await unitWith(worker);
  assert.partialDeepStrictEqual((await unit.session.close()).traffic, { requests: 0, usage: { costUsd: 0 } });
  assert.equal(existsSync(unit.exchangesPath), false);
});

test("tools of different harnesses get common kinds", () => {
  const kinds = {
    shell: "Bash terminal execute_shell_command exec run_shell_command exec_command shell_command",
    read: "Read read_file view_image read_many_files",
    write: "Write write_file",
    edit: "Edit MultiEdit apply_patch patch replace str_replace_editor",
    search: "Grep Glob search_files WebSearch list_directory mcp__docs__search",
    fetch: "WebFetch webfetch web_extract browser_navigate",
    other: "TodoWrite memory_search Task execute_code",
  };
  for (const [kind, names] of Object.entries(kinds)) {
    for (const name of names.split(" ")) assert.equal(kindOfTool(name), kind, name);
  }
  assert.equal(kindOfTool("tool_call", { name: "web_fetch" }), "fetch");
  const byCommand = ["view", "create", "str_replace"].map((command) => kindOfTool("file_editor", { command }));
  assert.deepEqual(byCommand, ["read", "write", "edit"]);
});
