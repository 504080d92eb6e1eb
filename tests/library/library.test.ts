import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { createProgram } from "../../src/cli/program.ts";
import { InputError, load, plan, type RunEvent, run, slice, sql, type Work } from "../../src/index.ts";
import { runOptions, sandboxOptions } from "../../src/library/api/run-options.ts";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "../support/project.ts";

const WRITER = { run: "printf '\\357\\273\\277a\\r\\nb' > out.txt; ln -s /etc/passwd link; echo done", api: "none" };
const task = (...checks: object[]) => ({ prompt: "Write.", tags: { kind: "small" }, checks });
const plain = () =>
  new Project({
    "harnesses/writer/harness.yaml": WRITER,
    "tasks/right/task.yaml": task({ answer: "done" }),
    "tasks/wrong/task.yaml": task({ answer: "other" }),
  });

test("every flag of matrix run is an option of the library", () => {
  const flags = createProgram().commands.find((command) => command.name() === "run")?.options ?? [];
  const known = { ...runOptions.shape, ...sandboxOptions.shape };
  const missing = flags.map((flag) => flag.attributeName()).filter((name) => !(name in known));
  assert.deepEqual(missing, ["dryRun"]);
});

test("the shipped types stand alone", async () => {
  const flags = ["--ignoreConfig", "--noEmit", "--strict", "--module", "nodenext", "--types", ""];
  await execa(assetPath("node_modules/.bin/tsc"), [...flags, assetPath("dist/types/index.d.ts")]);
});

test("load and plan read a project from anywhere, name the run as the command does, and write nothing", async () => {
  const project = plain();
  const { models, tasks } = await load({ project: project.path, tasks: ["right"] });
  assert.deepEqual(models, [{ name: "careful", tags: {}, scripted: true }]);
  assert.deepEqual(
    tasks.map(({ id, tags }) => [id, tags.kind]),
    [["right", ["small"]]],
  );

  const planned = await plan({ project: project.path, repeats: 2, pilot: 1 });
  assert.deepEqual([planned.units.length, planned.todo.length], [4, 1]);
  assert.match((await project.expect(0, "run", "--dry-run")).stderr, new RegExp(`^${planned.run}:`, "m"));
  assert.equal(existsSync(join(project.path, "results")), false);
});

test("bad options are refused by name, and a secret given in place of a name is not repeated", async () => {
  const { path } = plain();
  const refusals: [object, RegExp][] = [
    [{ model: ["careful"] }, /options\.model: unknown key\. Did you mean "models"/],
    [{ models: "careful" }, /options\.models: expected a list/],
    [{ concurrency: 0 }, /options\.concurrency/],
    [{ maxCost: Number.NaN }, /options\.maxCost/],
    [{ allowEnv: ["KEY=hunter2"] }, /^(?!.*hunter2)options\.allowEnv/],
    [{ allowNetwork: ["public"], sealed: true }, /sealed cannot go with/],
    [{ project: join(path, "absent") }, /there is no folder/],
    [{ customChecks: { bound: Math.random } }, /no source to fingerprint/],
  ];
  for (const [options, message] of refusals) {
    await assert.rejects(
      run({ project: path, ...options }),
      (error) => error instanceof InputError && message.test(error.message),
    );
  }
});

test("a run that is aborted, or whose listener fails, keeps what it finished, and the command resumes it", async () => {
  const project = plain();
  const options = { project: project.path, name: "shared", repeats: 2, concurrency: 1 };
  const stop = new AbortController();
  const aborted = await run({
    ...options,
    signal: stop.signal,
    onEvent: ({ type }) => type === "unit" && stop.abort(),
  });
  assert.deepEqual([aborted.aborted, aborted.scored, aborted.pending, aborted.planned], [true, 1, 3, 4]);

  const onEvent = async ({ type }: RunEvent) => assert.notEqual(type, "unit", "the listener's own");
  await assert.rejects(run({ ...options, onEvent }), /the listener's own/);
  assert.equal((await plan(options)).todo.length, 2);

  // The plan holds no path of this machine, so that the run can be regraded elsewhere.
  assert.deepEqual(await project.sql("SELECT min(source) AS source FROM tasks"), [{ source: "tasks/right/task.yaml" }]);

  await project.expect(0, "run", "--name", "shared");
  const query = "SELECT task, repeat, score FROM units ORDER BY ALL";
  assert.deepEqual(await sql(query, { project: project.path }), await project.sql(query));
  const rows = await slice({ project: project.path, by: ["task"], where: ["kind=small"] });
  assert.deepEqual(
    rows.map(({ by, measures, scored }) => [by.task, measures.score?.value, scored]),
    [
      ["right", 1, 2],
      ["wrong", 0, 2],
    ],
  );
});

test("custom checks grade frozen evidence, are errors when broken, and are run again when they change", async () => {
  const project = new Project({
    "harnesses/writer/harness.yaml": WRITER,
    "tasks/seen/task.yaml": task({ custom: "look", with: { max: 3 } }),
    "tasks/throws/task.yaml": task({ custom: "throws" }),
    "tasks/percent/task.yaml": task({ custom: "percent" }),
    "tasks/hangs/task.yaml": task({ custom: "hangs", timeout: 0.05 }),
  });
  const seen: unknown[] = [];
  const look = async ({ task, options, answer, files, text, trajectory }: Work) => {
    seen.push([task.id, options, answer.trim(), files(), text("out.txt"), text("link"), (await trajectory()).steps]);
    return { score: 0.25, detail: "a quarter" };
  };
  const broken = { throws: () => JSON.parse("{"), percent: () => 80, hangs: () => new Promise<boolean>(() => {}) };
  const start = (customChecks: object) =>
    run({ project: project.path, name: "own", customChecks: { look, ...broken, ...customChecks } });

  const first = Object.fromEntries((await start({})).units.map((unit) => [unit.task, unit]));
  assert.deepEqual(seen, [["seen", { max: 3 }, "done", ["out.txt"], "a\nb", undefined, []]]);
  assert.deepEqual(await project.sql("SELECT name, score, detail FROM checks"), [
    { name: "look", score: 0.25, detail: "a quarter" },
  ]);
  for (const [name, message] of Object.entries({
    throws: /failed: .*JSON/,
    percent: /returned 80/,
    hangs: /over 0.05 s/,
  })) {
    assert.deepEqual([first[name].status, first[name].score, first[name].fault?.cause], ["error", null, "grader"]);
    assert.match(first[name].fault?.message ?? "", message);
  }

  const mended = { throws: () => true, percent: () => 0.8, hangs: () => false };
  assert.deepEqual(
    (await start(mended)).units.map(({ score }) => score),
    [0, 0.8, 0.25, 1],
  );
  assert.equal(seen.length, 1);
  await start({ ...mended, look: { check: look, version: "2" } });
  assert.equal(seen.length, 2);
  assert.equal((await start({ ...mended, look: () => 0.5 })).units[2].score, 0.5);
  assert.deepEqual(await project.sql("SELECT max(attempt) AS attempts FROM attempts"), [{ attempts: 1 }]);

  for (const command of ["run", "regrade", "validate"]) {
    assert.match(
      (await project.expect(2, command)).stderr,
      /task\.yaml: the custom check "hangs" was not supplied.*customChecks/,
    );
  }
  await assert.rejects(
    plan({ project: project.path, tasks: ["seen"], customChecks: { looks: look } }),
    /Did you mean "looks"/,
  );
});

test("the example runs on the built package, which prints nothing, handles no signal and lets the process end", async () => {
  const project = new Project({
    "package.json": '{ "type": "module" }',
    "watch.js": `
      const folder = process.cwd();
      process.on("newListener", (name) => /^SIG(INT|TERM|HUP)|^un(caught|handled)/.test(name) && console.log("handles", name));
      process.once("beforeExit", () => console.log("ended", process.cwd() === folder));`,
  });
  cpSync(assetPath("examples", "library"), join(project.path, "example"), { recursive: true });
  mkdirSync(join(project.path, "node_modules"));
  symlinkSync(assetPath(), join(project.path, "node_modules", "matrix"));

  const { stdout, stderr } = await execa(process.execPath, ["--import", "./watch.js", "example/evaluate.ts"], {
    cwd: project.path,
  });
  assert.match(stdout, /^scripted-careful \(scripted\): 1\.00\nscripted-sloppy \(scripted\): [\d.]+\nended true$/);
  assert.match(stderr, /^4 units to run(\n\S+ × \w+: scored){4}$/);
});
