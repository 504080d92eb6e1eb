import assert from "node:assert/strict";
import { globSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { type Files, Project } from "../support/project.ts";

const TASK = "prompt: Write it.\nchecks:\n  - { file: out.txt, contains: done }\n";
const SOUND: Files = { "harnesses/mine/harness.yaml": "run: echo hi\n", "tasks/one/task.yaml": TASK };
const REMOTE = "models:\n  mini:\n    api: openai-chat\n    base_url: http://127.0.0.1:1/v1\n    model: m\n";

const CASES: Record<string, [files: Files, args: string[], message: RegExp]> = {
  "a misspelt key": [
    { "tasks/one/task.yaml": `${TASK}timout: 5\n` },
    [],
    /tasks\/one\/task.yaml:4:1: timout: unknown key. Did you mean "timeout"\?/,
  ],
  "a variable too long to send": [
    { "tasks/one/task.yaml": `${TASK}env: { LONG: ${"x".repeat(70_000)} }\n` },
    [],
    /task.yaml:4:1: env: is over 32 kB/,
  ],
  "a misspelt nested key": [
    { "models.yaml": `${REMOTE}    price: { input: 1, ouput: 2 }\n` },
    [],
    /models.yaml:6:24: models.mini.price.ouput: .*"output"/,
  ],
  "a key in the wrong case": [
    { "harnesses/mine/harness.yaml": "Run: x\n" },
    [],
    /harness.yaml:1:1: Run: unknown key. Did you mean "run"/,
  ],
  "a value of the wrong type": [
    { "tasks/one/task.yaml": `${TASK}timeout: soon\n` },
    [],
    /task.yaml:4:1: timeout: expected a number/,
  ],
  "an unknown api": [
    { "models.yaml": "models:\n  m: { api: opnai }\n" },
    [],
    /models.yaml:2:\d+: models.m.api: .*openai-chat/,
  ],
  "a model defined twice": [
    { "models.yaml": "models:\n  m: { api: scripted }\n  m: { api: scripted }\n" },
    [],
    /models.yaml:3:3: .*duplicate/,
  ],
  "broken YAML": [{ "tasks/one/task.yaml": "prompt: a: b\n" }, [], /task.yaml:1:9: .*quote/],
  "an empty file": [{ "harnesses/mine/harness.yaml": "" }, [], /harness.yaml:1:1: run: is missing/],
  "UTF-16 with no BOM": [{ "tasks/one/task.yaml": Buffer.from(TASK, "utf16le") }, [], /task.yaml: is not UTF-8/],
  "two tasks with one id": [
    { "tasks/more/one/task.yaml": TASK },
    [],
    /tasks\/one\/task.yaml:1: the id "one" is already used by tasks\/more\/one/,
  ],
  "a task whose file is misnamed": [
    { "tasks/two/tasks.yaml": TASK, "tasks/two/workspace/a": "" },
    [],
    /tasks\/two: .*no task.yaml/,
  ],
  "a harness whose file is misnamed": [
    { "harnesses/other/harnes.yaml": "run: x" },
    [],
    /harnesses\/other: .*no harness.yaml/,
  ],
  "a task that nothing grades": [{ "tasks/one/task.yaml": "prompt: Hi.\n" }, [], /task.yaml:1:1: .*checks/],
  "a missing key": [
    { "models.yaml": `${REMOTE}    api_key_env: MATRIX_UNSET_KEY\n` },
    [],
    /models.yaml:6:5: .*MATRIX_UNSET_KEY is not set. Export it/,
  ],
  "a rubric without a judge": [
    { "tasks/one/task.yaml": `${TASK}judge: { rubric: Is kind. }\n` },
    [],
    /task.yaml: needs a judge/,
  ],
  "a judge that is no model": [
    { "models.yaml": `${REMOTE}judge: mimi\n` },
    [],
    /models.yaml:6:1: judge: .*Did you mean "mini"/,
  ],
  "a cost limit without a price": [
    { "models.yaml": `${REMOTE}    context_window: 8000\n` },
    ["--max-cost", "5"],
    /models.yaml:2:3: .*Add `price`/,
  ],
  "an oracle without a solution": [{}, ["--harnesses", "oracle"], /task.yaml: .* it has no solution/],
  "a model filter that matches nothing": [
    {},
    ["--models", "careful,carful"],
    /--models: nothing matches "carful". Did you mean "careful"/,
  ],
  "a task glob that matches nothing": [{}, ["--tasks", "two*"], /--tasks: nothing matches "two\*"/],
  "a task path that does not exist": [{}, ["--tasks", "./elsewhere"], /no file or folder at .\/elsewhere/],
  "an unknown tag": [{}, ["--where", "level=L1"], /nothing has the tag "level"/],
  "a run name that is a path": [{}, ["--name", "../up"], /--name ..\/up: use/],
  "no repeats": [{}, ["--repeats", "0"], /--repeats.*whole number/],
  "too many units": [{}, ["--repeats", "99999999"], /at most 2000000/],
};

for (const [name, [files, args, message]] of Object.entries(CASES)) {
  test(`${name} is refused before anything is written`, async () => {
    const project = new Project({ ...SOUND, ...files });
    const { stdout, stderr } = await project.expect(2, "run", ...args);
    assert.match(stderr, message);
    // A run whose every task is left out is a refusal, which the audit trail keeps.
    const kept = args.includes("oracle") ? ["results", join("results", "audit")] : [];
    assert.deepEqual([stdout, globSync(["results", "results/*"], { cwd: project.path }).sort()], ["", kept]);
  });
}

test("the problems of several files are reported together", async () => {
  const project = new Project({
    ...SOUND,
    "models.yaml": "model: {}",
    "tasks/one/task.yaml": "a: 1",
    "tasks/two/task.yaml": "b: 1",
  });
  assert.match((await project.expect(2, "run")).stderr, /models.yaml:1.*one\/task.yaml:1.*two\/task.yaml:1/s);
});

test("a key pasted where its variable's name belongs is not repeated", async () => {
  const project = new Project({ ...SOUND, "models.yaml": `${REMOTE}    api_key_env: sk-very-secret\n` });
  const { stderr } = await project.expect(2, "run");
  assert.match(stderr, /name of an environment variable/);
  assert.doesNotMatch(stderr, /very-secret/);
});

test("a step or a service takes no files of the host through a link", async () => {
  const host = new Project({ "a/workspace/secret.txt": "private", "a/Dockerfile": "FROM base" }).path;
  const definitions = {
    steps: { steps: [{ name: "a", prompt: "Go." }] },
    services: { prompt: "Go.", services: { a: {} } },
  };
  for (const [key, definition] of Object.entries(definitions)) {
    const project = new Project({ "tasks/one/task.yaml": { ...definition, checks: [{ file: "out.txt" }] } });
    symlinkSync(host, join(project.path, "tasks/one", key));
    assert.match((await project.expect(2, "run", "--dry-run")).stderr, new RegExp(`${key} is a link`));
  }
});
