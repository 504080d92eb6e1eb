import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { stringify } from "yaml";
import type { Selection } from "../../src/catalog/filters.ts";
import { loadCatalog, loadTasks } from "../../src/catalog/project.ts";
import { makePlan } from "../../src/plan/plan.ts";
import { Project } from "../support/project.ts";

const task = (tags: object = {}) => ({ prompt: "Write it.", tags, checks: [{ file: "out.txt", contains: "done" }] });

const project = new Project({
  "models.yaml": {
    models: {
      "small-a": { api: "scripted", tags: { tier: "cheap" } },
      "small-b": { api: "scripted", tags: { tier: "dear" } },
      paid: {
        api: "openai-chat",
        base_url: "http://127.0.0.1:1/v1",
        model: "m",
        api_key_env: "MATRIX_UNSET_KEY",
        default: false,
      },
    },
  },
  "harnesses/first/harness.yaml": { run: "true" },
  "harnesses/second/harness.yaml": { run: "true" },
  "harnesses/spare/harness.yaml": { run: "true", default: false },
  "tasks/data/csv-sum/task.yaml": task({ scenario: "data/reporting", capability: ["math", "tool-use"], level: 1 }),
  "tasks/data/csv-join/task.yaml": task({ scenario: "data/cleaning", capability: "tool-use", level: 2 }),
  "tasks/code/fix-bug/task.yaml": task({ scenario: "code/debugging", level: 2 }),
});

async function selected(selection: Selection) {
  const { models, harnesses, tasks } = await loadCatalog(project.path, selection);
  return {
    models: models.map(({ name }) => name),
    harnesses: harnesses.map(({ name }) => name),
    tasks: tasks.map(({ id }) => id),
  };
}

test("with no flags, all but what is marked `default: false` is selected", async () => {
  assert.deepEqual(await selected({}), {
    models: ["small-a", "small-b"],
    harnesses: ["first", "second"],
    tasks: ["fix-bug", "csv-join", "csv-sum"],
  });
});

test("names, globs and paths select, in any letter case, and shipped harnesses are found by name", async () => {
  assert.deepEqual(
    await selected({
      models: ["PAID", "*-b"],
      harnesses: ["spare", "idle"],
      tasks: ["csv-*", "tasks/data", "tasks/c*/*"],
    }),
    {
      models: ["paid", "small-b"],
      harnesses: ["spare", "idle"],
      tasks: ["csv-join", "csv-sum", "fix-bug"],
    },
  );
});

test("tags select by any value of a list, by upper level, and on models too", async () => {
  const tasksWhere = async (...where: string[]) => (await selected({ where })).tasks;
  assert.deepEqual(await tasksWhere("capability=math"), ["csv-sum"]);
  assert.deepEqual(await tasksWhere("scenario=data", "level=2"), ["csv-join"]);
  assert.deepEqual(await tasksWhere("Scenario=code, */reporting"), ["fix-bug", "csv-sum"]);
  assert.deepEqual((await selected({ where: ["tier=cheap"] })).models, ["small-a"]);
  await assert.rejects(tasksWhere("scenario=code", "level=1"), /no task meets every filter/);
});

test("a dry run lists the units task by task, and needs neither a key nor an engine", async () => {
  project.env = { DOCKER_HOST: "unix:///nowhere.sock" };
  const { stdout, stderr } = await project.expect(
    0,
    "run",
    "--dry-run",
    "--tasks",
    "csv-sum,fix-bug",
    "--repeats",
    "2",
  );
  assert.match(stderr, /2 models × 2 harnesses × 2 tasks × 2 repeats = 16 units/);
  assert.deepEqual(stdout.match(/csv-sum|fix-bug/g), [...Array(8).fill("csv-sum"), ...Array(8).fill("fix-bug")]);
});

test("a task gives the same digests however it was saved", async () => {
  const line = fc.stringMatching(/^[\p{L}\p{N}][\p{L}\p{N} :#'"é-]{0,20}$/u);
  const property = fc.asyncProperty(fc.array(line, { minLength: 1, maxLength: 4 }), async (lines) => {
    const files = { yaml: stringify({ ...task(), prompt: lines.join("\n") }), script: "echo a\necho b\n" };
    const fromWindows = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
    project.write({ "clean/t/task.yaml": files.yaml, "clean/t/solution/solve.sh": files.script });
    project.write({
      "saved/t/Task.YML": fromWindows(files.yaml),
      "saved/t/Solution/solve.sh": fromWindows(files.script),
    });
    const [clean, saved] = await Promise.all(
      ["clean", "saved"].map(async (path) => makePlan(await loadCatalog(project.path, { tasks: [path] })).tasks[0]),
    );
    assert.equal(saved.prompt, lines.join("\n"));
    assert.deepEqual([saved.digest, saved.gradingDigest], [clean.digest, clean.gradingDigest]);
  });
  await fc.assert(property, { seed: 3, numRuns: 30 });
});

test("a task's links are never followed on the host", async () => {
  const linked = new Project({
    "secret/key": "hush",
    "tasks/a/task.yaml": task(),
    "tasks/a/workspace/x": "",
    "other/b/task.yaml": task(),
  });
  symlinkSync(join(linked.path, "secret/key"), join(linked.path, "tasks/a/workspace/key"));
  symlinkSync(join(linked.path, "tasks"), join(linked.path, "tasks/circle"));
  const [{ files }] = await loadTasks(linked.path);
  assert.deepEqual(
    files.map(({ type }) => type),
    ["link", "file"],
  );

  symlinkSync(join(linked.path, "secret"), join(linked.path, "other/b/workspace"));
  await assert.rejects(loadTasks(linked.path, ["other"]), /workspace: expected a folder, not a link/);
});

test("numbers in tags and variables are kept as typed, and others are numbers", async () => {
  const typed = new Project({
    "models.yaml": "models:\n  m: { api: scripted, mistake_rate: 0.50, tags: { version: 4.10 } }",
    "harnesses/h/harness.yaml": "run: x\nenv: { MODE: 0755, ID: 12345678901234567890 }",
    "tasks/t/task.yaml":
      "prompt: p\ntimeout: 1.50\ntags: { python: [3.1, 3.10] }\ncontext: { tags: 1.0 }\nchecks: [{ file: f, contains: x }]",
  });
  const { models, harnesses, tasks } = await loadCatalog(typed.path, { where: ["version=4.10"] });
  assert.partialDeepStrictEqual(models, [{ mistake_rate: 0.5, tags: { version: ["4.10"] } }]);
  assert.deepEqual(harnesses[0].env, { MODE: "0755", ID: "12345678901234567890" });
  const [{ tags, timeoutSeconds, context }] = tasks;
  assert.deepEqual([tags, timeoutSeconds, context], [{ python: ["3.1", "3.10"] }, 1.5, { tags: 1 }]);
});
