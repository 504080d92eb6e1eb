import assert from "node:assert/strict";
import { test } from "node:test";
import { CHAT } from "../../src/gateway/protocols/chat/index.ts";
import { partsOf, type Tool, textFrom } from "../../src/gateway/protocols/conversation.ts";
import { findShellTool } from "../../src/gateway/scripted/shell-tool.ts";
import { type Files, Project } from "../support/project.ts";
import { type StandInProvider, startProvider } from "../support/provider.ts";

const IMAGE = "/workspace/dot.png";
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** The call with which each looks at an image. */
const VIEWS = {
  "gemini-cli": { name: "read_file", arguments: { file_path: IMAGE } },
  openhands: { name: "file_editor", arguments: { command: "view", path: IMAGE } },
  pi: { name: "read", arguments: { path: IMAGE } },
};

function projectWith({ url }: StandInProvider, model: object, prompt: string, files: Files = {}): Project {
  return new Project({
    "models.yaml": { models: { chat: { api: "openai-chat", base_url: url, model: "chat-only", ...model } } },
    "tasks/try/task.yaml": { prompt, timeout: 300, checks: [{ answer: "Done." }] },
    ...files,
  });
}

async function solve(project: Project, harness: string): Promise<void> {
  await project.expect(0, "run", "--harnesses", harness);
  assert.deepEqual(await project.sql("SELECT score FROM units"), [{ score: 1 }]);
}

function running(command: string, tools: Tool[]) {
  const shell = findShellTool(tools, "/workspace");
  assert.ok(shell);
  return [{ name: shell.name, arguments: shell.argumentsFor(command) }];
}

for (const [harness, view] of Object.entries(VIEWS)) {
  test(`${harness} passes on a long prompt, the output limit and an image, and replays`, async () => {
    await using provider = await startProvider(({ body, index }) => {
      const { tools } = CHAT.readRequest(body);
      return [{ toolCalls: [view] }, { toolCalls: running("wc -c dot.png", tools) }][index] ?? "Done.";
    });
    const prompt = `${"Write to Ana about the new menu of the café.\n".repeat(3000)}Ask ana@example.com about dot.png.`;
    const model = { model: "gpt-5", images: true, context_window: 400_000, max_output_tokens: 4321 };
    const project = projectWith(provider, model, prompt, { "tasks/try/workspace/dot.png": Buffer.from(PNG, "base64") });
    await solve(project, harness);

    const [first, second] = provider.requests.map(({ body }) => body);
    assert.ok(textFrom("user", CHAT.readRequest(first).messages).includes(prompt));
    assert.equal(first.max_completion_tokens ?? first.max_tokens, 4321);
    assert.match(JSON.stringify(second.messages), /data:image\/png;base64,/);
    assert.deepEqual(await project.sql("SELECT kind FROM tool_calls ORDER BY step"), [
      { kind: "read" },
      { kind: "shell" },
    ]);
    await project.expect(0, "replay", "--where", "task=try");
    assert.equal(provider.requests.length, 3);
  });
}

// Gemini CLI summarises only up to a message of the user's, and a task has just one.
for (const harness of ["openhands", "pi"]) {
  test(`${harness} compacts its history within the model's window, and the summary is no step of the work`, async () => {
    const window = 64_000;
    let [steps, summaries, mostResults] = [0, 0, 0];
    await using provider = await startProvider(({ body }) => {
      const { tools, messages } = CHAT.readRequest(body);
      if (tools.length === 0) return `Summary ${++summaries}.`;
      mostResults = Math.max(mostResults, messages.flatMap(({ parts }) => partsOf(parts, "result")).length);
      if (++steps > 16) return "Done.";
      return {
        toolCalls: running(
          `for n in {1..400}; do echo "Part ${steps} has a line with the number $n and more words"; done`,
          tools,
        ),
      };
    });
    const project = projectWith(provider, { context_window: window, max_output_tokens: 4000 }, "Read every part.");
    await solve(project, harness);
    // Each result is some 5,000 tokens.
    assert.ok(summaries > 0 && mostResults * 5000 < window, `${summaries} summaries, ${mostResults} results`);
    assert.deepEqual(await project.sql("SELECT steps FROM units"), [{ steps: 17 }]);
  });
}
