import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import type { ChatCompletionMessageParam, ChatCompletionTool } from "openai/resources/chat/completions";
import { type FileEntry, inlineFile } from "../../src/catalog/files/files.ts";
import { Gateway } from "../../src/gateway/gateway.ts";
import { ASK, functionTool, modelOf, openUnit, type Unit } from "./support.ts";

const SOLUTION = [
  inlineFile("solve.sh", 'cp "$(dirname "$0")/data/it\'s.txt" total.txt\necho "The total is \\"4180\\" €"'),
  inlineFile("data/it's.txt", "4180"),
];
const ANSWER = 'The total is "4180" €';

type Shell = (input: Record<string, unknown>) => string;

const leftovers = new Set<string>();
after(() => {
  for (const path of leftovers) for (const end of ["", ".sh"]) rmSync(path + end, { recursive: true, force: true });
});

function bash(command: unknown, timeout?: number): string {
  const [program = "", ...words] = Array.isArray(command) ? command : ["sh", "-c", `${command}`];
  const script = /\/tmp\/solution-\w+/.exec(`${command}`);
  if (script) leftovers.add(script[0]);
  const { stdout, stderr } = spawnSync(program, words, { encoding: "utf8", cwd: "/", timeout });
  return stdout + stderr;
}

async function scriptedUnit(entry: object = {}, solution: FileEntry[] = SOLUTION, seed?: string) {
  const model = modelOf({ api: "scripted", ...entry });
  return openUnit(new Gateway([model]), model, { task: { solution }, seed });
}

async function runAgent(unit: Unit, tool: ChatCompletionTool, shell: Shell = ({ command }) => bash(command)) {
  const messages: ChatCompletionMessageParam[] = [...ASK.messages];
  for (;;) {
    const stream = unit.openai.chat.completions.stream({ ...ASK, messages, tools: [functionTool("read_file"), tool] });
    const message = await stream.finalMessage();
    const [call] = message.tool_calls ?? [];
    if (call?.type !== "function") return message.content;
    messages.push(message, {
      role: "tool",
      tool_call_id: call.id,
      content: shell(JSON.parse(call.function.arguments)),
    });
  }
}

for (const name of ["terminal", "execute_shell_command", "exec", "run_shell_command", "bash", "Bash", "shell"]) {
  test(`the solution is performed through a tool named ${name}`, async () => {
    await using unit = await scriptedUnit();
    assert.equal(await runAgent(unit, functionTool(name)), ANSWER);
    assert.equal(readFileSync(join(unit.workspace, "total.txt"), "utf8"), "4180");
    assert.deepEqual(readdirSync(unit.workspace), ["total.txt"]);
    const { traffic, finalText, trajectory } = await unit.session.close();
    assert.deepEqual([traffic.steps, traffic.toolCalls, finalText], [2, 1, ANSWER]);
    assert.equal(trajectory.steps[0]?.toolCalls[0]?.kind, "shell");
    assert.ok((traffic.usage.inputTokens ?? 0) > 0);
  });
}

test("a tool's schema is filled, argv included, and its wrapped result is read", async () => {
  await using unit = await scriptedUnit();
  const properties = {
    command: { type: "array" },
    description: { type: "string" },
    is_background: { type: "boolean" },
    timeout: { type: "integer", description: "In milliseconds", maximum: 120_000 },
    optional: { type: "string" },
  };
  const tool = functionTool("shell", properties, ["command", "description", "is_background"]);
  const answer = await runAgent(unit, tool, ({ command, ...rest }) => {
    assert.ok(Array.isArray(command));
    assert.deepEqual(rest, { description: "Work on the task", is_background: false, timeout: 120_000 });
    return JSON.stringify({ output: bash(command), exit_code: 0 });
  });
  assert.equal(answer, ANSWER);
});

test("a solution that outlasts the tool's patience is waited for", async () => {
  await using unit = await scriptedUnit({}, [inlineFile("solve.sh", "sleep 2; echo late")]);
  let calls = 0;
  const shell: Shell = ({ cmd }) => bash(cmd, calls++ === 0 ? 1000 : undefined);
  assert.equal(await runAgent(unit, functionTool("exec_command", { cmd: { type: "string" } }), shell), "late");
  assert.ok(calls > 1);
});

test("large solution files and a long answer arrive whole", async () => {
  const data = randomBytes(200_000);
  const solution = [inlineFile("solve.sh", 'cp "$(dirname "$0")/data" .; seq 3000'), inlineFile("data", data)];
  await using unit = await scriptedUnit({}, solution);
  const answer = await runAgent(unit, functionTool("bash"));
  assert.equal(answer, Array.from({ length: 3000 }, (_, index) => index + 1).join("\n"));
  assert.deepEqual(readFileSync(join(unit.workspace, "data")), data);
});

test("a shell tool that refuses every command ends in a reply that says so", async () => {
  await using unit = await scriptedUnit();
  assert.match(`${await runAgent(unit, functionTool("bash"), () => "Denied by policy")}`, /Denied by policy/);
});

test("mistakes follow the seed, not the harness, and always spoil the outcome", async () => {
  const answers = new Set<unknown>();
  for (let seed = 0; seed < 16; seed++) {
    await using first = await scriptedUnit({ mistake_rate: 0.6 }, SOLUTION, `seed ${seed}`);
    await using second = await scriptedUnit({ mistake_rate: 0.6 }, SOLUTION, `seed ${seed}`);
    const answer = await runAgent(first, functionTool("bash"));
    assert.equal(await runAgent(second, functionTool("terminal")), answer);
    assert.equal(readdirSync(first.workspace).length, answer === ANSWER ? 1 : 0);
    answers.add(answer);
  }
  assert.equal(answers.size, 4);
});

test("without a shell tool or a solution, the reply is text", async () => {
  await using unit = await scriptedUnit({}, []);
  for (const tools of [undefined, [functionTool("bash")]]) {
    const { choices } = await unit.openai.chat.completions.create({ ...ASK, tools });
    assert.ok(choices[0]?.message.content);
    assert.equal(choices[0].message.tool_calls, undefined);
  }
});
