import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { stringify } from "yaml";
import { promptIn } from "../../src/benchmarks/benchflow/prompt.ts";
import { findTasks } from "../../src/catalog/tasks/find-tasks.ts";
import { type Files, Project } from "../support/project.ts";

const FROM = "ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE\n";

const document = (settings: object, body = "Do it.") => `---\n${stringify(settings)}---\n\n${body}\n`;
const strategy = (only: object) => document({ verifier: { strategies: { only } } });

function folderWith(files: Files, folder = "one"): Files {
  const all = { "environment/Dockerfile": FROM, "verifier/test.sh": "true", ...files };
  return Object.fromEntries(Object.entries(all).map(([path, content]) => [`${folder}/${path}`, content]));
}

async function read(files: Files) {
  const [task, ...others] = await findTasks(new Project(folderWith(files)).path);
  assert.deepEqual(others, []);
  return task ?? assert.fail();
}

test("settings are read under their present and earlier names, with BenchFlow's defaults", async () => {
  for (const key of ["sandbox", "environment"]) {
    const settings = {
      metadata: { difficulty: "easy", author_name: "A" },
      agent: { timeout_sec: 90, prompt_prefix: "Be fair.", user: null },
      verifier: "verifier/",
      [key]: { image: "debian", allow_internet: false, memory_mb: 512 },
    };
    const task = await read({ "task.md": `\ufeff${document(settings).replaceAll("\n", "\r\n")}` });
    const { image, resources } = task.environment;
    assert.deepEqual(
      [task.id, task.format, task.tags, task.prompt, task.timeoutSeconds, image, resources.cpus, resources.memoryMb],
      ["one", "benchflow", { difficulty: ["easy"] }, "Be fair.\n\nDo it.", 90, { name: "debian" }, 1, 512],
    );
    assert.deepEqual([task.network, task.steps?.[0]?.inspection?.network], [undefined, "public"]);
  }
  const { environment, timeoutSeconds } = await read({ "task.md": document({ profile: "code-change" }) });
  assert.deepEqual([environment.workspace, environment.resources.memoryMb, timeoutSeconds], ["/repo", 8192, 7200]);
});

test("what cannot be honoured is refused by name, and a mistake has its line", async () => {
  const cases: [object, RegExp, Files?][] = [
    [{ scenes: [{ name: "a" }] }, /scenes/],
    [{ profile: ["multi-agent"] }, /scenes/],
    [{ user: { model: "a" } }, /simulated user/],
    [{ benchflow: { environment: { manifest: "../a.toml" } } }, /manifest/],
    [{ verifier: { type: "llm-judge" } }, /llm-judge/],
    [{}, /agent-judge/, { "verifier/verifier.md": strategy({ type: "agent-judge" }) }],
    [{ verifier: { service: "db" } }, /service "db"/],
    [{ verifier: { reward_range: [-1, 1] } }, /from -1 to 1/],
    [{ sandbox: { setup_commands: [{ command: "true", service: "db" }] } }, /set-up command/],
    [{ sandbox: { mcp_servers: [{ name: "a", url: "http://a", tools: ["b"] }] } }, /MCP/],
  ];
  for (const [settings, reason, files] of cases)
    assert.match((await read({ "task.md": document(settings), ...files })).refusal ?? "", reason);
  await assert.rejects(read({ "task.md": document({ agent: { timeout_sec: "soon" } }) }), /task\.md:3:3: agent\./);
  await assert.rejects(read({ "task.md": "---\nagent: {}\n" }), /front matter never ends/);
  assert.deepEqual(await findTasks(new Project({ "notes/task.md": document({ title: "To do" }) }).path), []);
});

test("any prompt comes back whole from between the other sections", () => {
  const reserved = ["## prompt", "##  Role:a-b ", "## user-persona"];
  const lines = fc.array(fc.constantFrom(...reserved, "## Prompts", "### prompt", "```", "", "text"));
  const other = fc.constantFrom("", "## role:reviewer\nHidden.\n", "## scene:a\nHidden.\n");
  const property = fc.property(lines, other, other, (prompt, before, after) => {
    const escaped = prompt.map((line) => (reserved.includes(line) ? `\\${line}` : line)).join("\n");
    assert.equal(promptIn(`# Title\n${before}## Prompt\n${escaped}\n${after}`), prompt.join("\n").trim());
    assert.equal(promptIn(`${escaped}\n${after}`), prompt.join("\n").trim());
  });
  fc.assert(property, { seed: 14 });
});

test("a task runs where BenchFlow runs it, and its verifier finds what it would there", async () => {
  const project = new Project(
    folderWith(
      {
        "task.md": document({
          sandbox: { setup_commands: [{ command: "echo $WORD > seed", cwd: "/srv", env: { WORD: "a b" } }] },
          oracle: { env: { NAME: "out" } },
        }),
        "environment/Dockerfile": `${FROM}COPY skills /skills\n`,
        "environment/skills/a/SKILL.md": "",
        "oracle/solve.sh": "cat /oracle/word /srv/seed /instruction.md > $NAME",
        "oracle/word": "word\n",
        "verifier/verifier.md": strategy({ type: "script", command: "./check" }),
        "verifier/expected": "word\na b\nDo it.\n",
        "verifier/check": `#!/bin/sh
          cmp expected /tests/expected && [ ! -e /skills ] || exit
          echo '{ "details": { "a": "b" } }' > /logs/verifier/reward.json
          if cmp expected /root/out; then echo 1; else echo 0; fi > /logs/verifier/reward.txt`,
      },
      "tasks/one",
    ),
  );
  await project.expect(0, "run", "--harnesses", "oracle,idle", "--sealed");
  assert.deepEqual(await project.sql("SELECT harness, score FROM units ORDER BY harness"), [
    { harness: "idle", score: 0 },
    { harness: "oracle", score: 1 },
  ]);
});
