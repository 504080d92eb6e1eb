import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { CHAT } from "../../src/gateway/protocols/chat/index.ts";
import { partsOf, textOf } from "../../src/gateway/protocols/conversation.ts";
import type { Trajectory } from "../../src/gateway/record/trajectory.ts";
import { findShellTool } from "../../src/gateway/scripted/shell-tool.ts";
import { RunFolder } from "../../src/results/run-folder.ts";
import { assetPath } from "../../src/support/paths.ts";
import { Project, type Row } from "../support/project.ts";
import { type Handler, type StandInProvider, startProvider } from "../support/provider.ts";

/** Some of the tools that each offers in normal use, the shell first. */
const TOOLS: Record<string, string[]> = {
  "claude-code": ["Bash", "Read", "Edit", "Write", "Agent"],
  codex: ["exec_command", "write_stdin", "view_image"],
  "gemini-cli": ["run_shell_command", "read_file", "replace", "write_file", "grep_search"],
  hermes: ["terminal", "read_file", "patch", "execute_code", "delegate_task"],
  "mini-swe-agent": ["bash"],
  minimal: ["shell"],
  openclaw: ["exec", "read", "edit", "write"],
  opencode: ["bash", "read", "edit", "write", "grep", "webfetch"],
  openhands: ["terminal", "file_editor", "task_tracker", "finish"],
  pi: ["bash", "read", "edit", "write"],
  "qwen-code": ["run_shell_command", "read_file", "edit", "write_file"],
  qwenpaw: ["execute_shell_command", "read_file", "edit_file", "write_file"],
};
/** ONLY_HARNESSES narrows the tests that take each in turn, as after an upgrade of one. */
const HARNESSES = process.env.ONLY_HARNESSES?.split(",") ?? Object.keys(TOOLS);

/** Runs each harness on the project's one task, and gives its trajectory once it has scored 1. */
async function solve(project: Project, harnesses: string[], ...flags: string[]): Promise<Map<string, Trajectory>> {
  await project.expect(0, "run", "--name", "all", "--harnesses", harnesses.join(), "--concurrency", "2", ...flags);
  const units = await project.sql("SELECT harness, unit, score, answer FROM units JOIN attempts USING (harness, unit)");
  assert.deepEqual(
    units.filter(({ score }) => score !== 1),
    [],
  );
  assert.equal(units.length, harnesses.length);
  const read = (unit: unknown) => new RunFolder(join(project.path, "results"), "all").readTrajectory(String(unit), 1);
  return new Map(units.map(({ harness, unit }) => [String(harness), read(unit)]));
}

function modelsAt({ url }: StandInProvider, settings = {}) {
  return { models: { chat: { api: "openai-chat", base_url: url, model: "chat-only", ...settings } } };
}

/** A model that calls one tool, through whichever search or wrapper hides it, and replies with the result. */
function calling(wanted: RegExp, input: object): Handler {
  return ({ body }) => {
    const { tools, messages } = CHAT.readRequest(body);
    const results = messages.flatMap(({ parts }) => partsOf(parts, "result"));
    const last = results.at(-1);
    const found = last ? textOf(last.content) : "";
    if (tools.length === 0) return "A title";
    if (last?.id.includes("wanted") || results.length > 1) return found;

    const call = (name: string, values: object, id = "wanted") => ({ toolCalls: [{ id, name, arguments: values }] });
    const offered = (pattern: RegExp) => tools.find(({ name }) => pattern.test(name));
    const tool = offered(wanted);
    if (tool) {
      const accepted = Object.entries(input).filter(([key]) => key in Object(tool.parameters.properties));
      return call(tool.name, Object.fromEntries(accepted));
    }
    const search = offered(/^tool_?search$/i);
    if (search && !last) return call(search.name, { query: wanted.source.replace(/\W+/g, " ").trim() }, "search");
    const wrapper = offered(/^tool_call$/);
    const name = found.match(/[\w-]+/g)?.find((word) => wanted.test(word));
    if (!wrapper || !name) return "There is no such tool.";
    const takesId = "id" in Object(wrapper.parameters.properties);
    return call(wrapper.name, takesId ? { id: name, args: input } : { name, arguments: input });
  };
}

test("every shipped harness passes its check", async () => {
  const { stdout } = await new Project().expect(0, "harness", "check", ...HARNESSES, "--format", "json");
  assert.deepEqual(new Set(JSON.parse(stdout).map(({ harness }: Row) => harness)), new Set(HARNESSES));
});

test("in an awkward image, each harness runs the task's interpreters, keeps out of the workspace and leaves a whole trajectory", async () => {
  const prompt = '--Say which `python3` and "node" you have, for $USER\'s café, and what is in the workspace.';
  const usualAnswer = "own python3, own node, /missing, --require=/missing, notes.txt";
  // By its own policy, OpenClaw keeps these two variables from every command.
  const openClawAnswer = "own python3, own node, , , notes.txt";
  const project = new Project({
    "tasks/awkward/image/Dockerfile": `
      ARG MATRIX_BASE_IMAGE
      FROM $MATRIX_BASE_IMAGE
      RUN mkdir -p /opt/own && for name in python3 node; do \\
        printf '#!/bin/sh\\necho own %s\\n' $name >/opt/own/$name && chmod +x /opt/own/$name; done
      ENV PATH=/opt/own:$PATH PYTHONHOME=/missing NODE_OPTIONS=--require=/missing
      USER nobody`,
    "tasks/awkward/task.yaml": {
      prompt,
      timeout: 600,
      checks: [{ answer: { one_of: [usualAnswer, openClawAnswer] } }],
    },
    "tasks/awkward/workspace/notes.txt": "",
    "tasks/awkward/solution/solve.sh": 'echo "$(python3), $(node), $PYTHONHOME, $NODE_OPTIONS, $(ls -A)"',
  });
  for (const [harness, { tools, steps }] of await solve(project, HARNESSES)) {
    const answer = harness === "openclaw" ? openClawAnswer : usualAnswer;
    const main = steps.filter(({ thread }) => thread === 0);
    const [call] = main[0].toolCalls;
    assert.deepEqual(
      TOOLS[harness].filter((name) => !tools.includes(name)),
      [],
      harness,
    );
    assert.equal(main.length, 2, harness);
    assert.ok(main[0].prompt.includes(prompt), harness);
    assert.deepEqual([call.name, call.kind], [TOOLS[harness][0], "shell"]);
    assert.ok(call.result?.includes(answer), harness);
    assert.equal(main[1].text, answer, harness);
  }
});

test("Claude Code and Codex finish a task against a provider that speaks only Chat Completions", async () => {
  await using provider = await startProvider(({ path, body }) => {
    if (path !== "/v1/chat/completions") return { status: 404 };
    const result = body.messages.find(({ role }) => role === "tool");
    if (result) return `The total is ${/total=(\d+)/.exec(JSON.stringify(result))?.[1]}.`;
    const shell = findShellTool(CHAT.readRequest(body).tools, "/workspace");
    if (!shell) return "A title";
    const input = shell.argumentsFor("echo total=$((4000 + 180)) | tee total.txt");
    return { reasoning: "I should add them.", toolCalls: [{ name: shell.name, arguments: input }] };
  });
  const project = new Project({
    "models.yaml": modelsAt(provider),
    "tasks/total/task.yaml": {
      prompt: "Write the total to total.txt, and tell me it.",
      checks: [{ file: "total.txt", contains: "4180" }, { answer: { equals: "The total is 4180." } }],
    },
  });
  await solve(project, ["claude-code", "codex"]);
});

test("each harness with an MCP client calls the task's tools through it", async () => {
  await using provider = await startProvider(calling(/get_order/, { id: "A-17" }));
  const project = new Project({
    "models.yaml": modelsAt(provider),
    "tasks/order/task.yaml": {
      prompt: "Where is order A-17?",
      tools: {
        get_order: {
          description: "Look up one order.",
          parameters: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
          replies: [{ when: { id: "A-17" }, result: "It is in Lisbon." }],
        },
      },
      checks: [{ answer: { contains: "in Lisbon" } }],
    },
  });
  const harnesses = HARNESSES.filter((name) => name !== "mini-swe-agent");
  for (const [harness, { taskToolCalls }] of await solve(project, harnesses)) {
    assert.equal(taskToolCalls?.length, 1, harness);
  }
});

test("each harness's own fetch tool goes through the gateway, and nothing else of it asks for the network", async () => {
  const input = { url: "https://pages.example/news", prompt: "What does it say?" };
  await using provider = await startProvider(calling(/web_?fetch/i, input));
  const project = new Project({
    "models.yaml": modelsAt(provider),
    // The page is not on the list, so the gateway logs the request and contacts nobody.
    "tasks/news/task.yaml": {
      prompt: "Read the news.",
      network: ["other.example"],
      checks: [{ answer: { matches: "." } }],
    },
  });
  const fetching = ["claude-code", "openclaw", "opencode", "qwen-code", "qwenpaw"];
  const harnesses = HARNESSES.filter((name) => name !== "mini-swe-agent");
  for (const [harness, { connections = [] }] of await solve(project, harnesses, "--allow-network", "other.example")) {
    const hosts = new Set(connections.map(({ host }) => host));
    assert.deepEqual([harness, ...hosts], [harness, ...(fetching.includes(harness) ? ["pages.example"] : [])]);
  }
});

test("Hermes, OpenClaw and QwenPaw run the quick tasks on two scripted models, and the careful one scores 1", async () => {
  const project = new Project({
    "models.yaml": { models: { careful: { api: "scripted" }, sloppy: { api: "scripted", mistake_rate: 0.4 } } },
  });
  const selection = ["--harnesses", "hermes,openclaw,qwenpaw", "--tasks", assetPath("tasks"), "--where", "suite=quick"];
  await project.expect(0, "run", ...selection, "--concurrency", "2");
  const pairs = await project.sql(
    "SELECT model, avg(score) AS score FROM units GROUP BY model, harness ORDER BY model",
  );
  const sloppy = Number(pairs.at(-1)?.score);
  assert.ok(sloppy < 1);
  // Every harness meets the same mistakes.
  assert.deepEqual(
    pairs.map(({ score }) => score),
    [1, 1, 1, sloppy, sloppy, sloppy],
  );
});
