import assert from "node:assert/strict";
import { test } from "node:test";
import { CONTINUE, RETHINK, VERIFY } from "../../harnesses/minimal/guidance.ts";
import { Project } from "../support/project.ts";
import { type Answer, startProvider } from "../support/provider.ts";

const call = (name: string, input: unknown): Answer => ({ toolCalls: [{ name, arguments: input }] });

/** Goes wrong three times and falls silent once, and only then does the work. */
const REPLIES = [
  call("shell", { command: "sleep 600 & echo no >&2; exit 3" }),
  call("shell", "{not json"),
  call("absent", {}),
  { text: "" },
  call("write_file", { path: "out/total.txt", content: "total: 0" }),
  call("edit_file", { path: "out/total.txt", old: "0", new: "$&42" }),
  call("search_files", { pattern: "it's|42", path: "out" }),
  call("view_image", { path: "chart.PNG" }),
  "Done.",
  "Checked.",
];

const ALL_RULES = { MINIMAL_ORIENT: true, MINIMAL_MANY_TOOLS: true, MINIMAL_VERIFY: true, MINIMAL_RECOVER: true };

async function converse(env: object) {
  await using provider = await startProvider(({ index }) => REPLIES[index]);
  const project = new Project({
    "models.yaml": { models: { "stand-in": { api: "openai-chat", base_url: provider.url, model: "stand-in" } } },
    "harnesses/variant/harness.yaml": { extends: "minimal", env },
    "tasks/sum/task.yaml": {
      prompt: "Write the total.",
      checks: [{ file: "out/total.txt", equals: "total: $&42" }, { answer: "Checked." }],
    },
    "tasks/sum/workspace/chart.PNG": "pixels",
    "tasks/sum/workspace/skills/sums/SKILL.md": "---\nname: sums\ndescription: >\n  Adds\n  things up.\n---\n",
  });
  await project.expect(0, "run");
  const { messages = [], tools = [] } = provider.requests.at(-1)?.body ?? {};
  const said = (role: string) => messages.filter((message) => message.role === role).map(({ content }) => content);
  const [unit] = await project.sql("select score from units");
  return { said, score: unit?.score, tools: tools.map((tool) => tool.type === "function" && tool.function.name) };
}

test("by default minimal offers a shell, reports bad calls, and adds no advice", async () => {
  const { said, tools, score } = await converse({});
  assert.deepEqual(tools, ["shell", "view_image"]);
  assert.deepEqual(said("user"), ["Write the total."]);
  assert.doesNotMatch(String(said("system")), /workspace|skills/);
  assert.match(said("tool").join("|"), /Exit code: 3\nno\n\|Error: .*JSON.*\|Error: There is no tool named absent/);
  assert.equal(score, 0);
});

test("with its four rules on, minimal orients, offers file tools, helps out and asks for a check", async () => {
  const { said, score } = await converse(ALL_RULES);
  assert.match(String(said("system")), /workspace is \/workspace.*chart\.PNG.*sums\/SKILL\.md: Adds things up\./s);
  const image = [{ type: "image_url", image_url: { url: `data:image/png;base64,${btoa("pixels")}` } }];
  assert.deepEqual(said("user"), ["Write the total.", RETHINK, CONTINUE, image, VERIFY]);
  assert.ok(said("tool").includes("out/total.txt:1:total: $&42\n"));
  assert.equal(score, 1);
});
