import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { matrixCallsIn } from "../support/parser.ts";
import { Project } from "../support/project.ts";

test("a new project runs with no key, its solutions pass, and its schemas are found after it has moved", async () => {
  const outer = new Project();
  assert.match((await outer.expect(0, "init", "deep/my evals")).stderr, /cd 'deep\/my evals'\n {2}matrix run/);
  const project = join(outer.path, "moved");
  renameSync(join(outer.path, "deep/my evals"), project);

  const files = globSync(join(project, "**/*.yaml"));
  assert.equal(files.length, 6);
  for (const file of files) {
    const [, schema] = /^# yaml-language-server: \$schema=(\.\S+)\n/.exec(readFileSync(file, "utf8")) ?? [];
    assert.equal(JSON.parse(readFileSync(join(dirname(file), schema), "utf8")).title, basename(file));
  }

  assert.match((await outer.expect(0, "-C", project, "run")).stderr, /Next:\n {2}matrix -C \S+ slice/);
  const { stdout } = await outer.expect(0, "-C", project, "slice", "--by", "model", "--format", "json");
  const [careful, sloppy] = JSON.parse(stdout);
  assert.deepEqual([careful.model, careful.score, careful.scored], ["scripted-careful", 1, 6]);
  assert.ok(sloppy.score < 1);

  const inProject = (exitCode: number, ...args: string[]) => outer.expect(exitCode, "-C", project, ...args);
  const { stderr } = await inProject(2, "compare", "main");
  assert.match(stderr, /"matrix baseline main" after a good run, and commit baselines\/main\.json/);
  assert.match((await inProject(2, "show", "find-error")).stderr, /matrix show --where task=find-error/);
  for (const command of ["run", "slice", "explain", "show", "export", "baseline", "compare"]) {
    const [example] = matrixCallsIn((await inProject(0, command, "--help")).stdout.split("Example:")[1]);
    await inProject(0, ...example, ...(command === "run" ? ["--dry-run"] : []));
  }
  assert.match((await inProject(2, "compare", "mian")).stderr, /Did you mean "main"\?$/);
});

test("a command in the wrong folder says where the project is", async () => {
  const project = new Project({ "tasks/a/notes.txt": "" });
  for (const command of ["run", "slice"]) {
    assert.match((await project.expect(2, "-C", "tasks/a", command)).stderr, /inside the project .*"cd \.\.\/\.\."/);
  }
  assert.match((await project.expect(2, "-C", "..", "run")).stderr, /is not a project.*matrix init/);
});

test("@bundled names the tasks that ship with matrix, from any project", async () => {
  const plan = (exitCode: number, tasks: string) =>
    new Project().expect(exitCode, "run", "--dry-run", "--harnesses", "idle", "--tasks", tasks);
  assert.match((await plan(0, "@bundled")).stdout, /payment-run.*build-job/s);
  assert.doesNotMatch((await plan(0, "@bundled/finance")).stdout, /build-job/);
  assert.match((await plan(2, "@bundled/nowhere")).stderr, /no file or folder at @bundled\/nowhere/);
});

test("init adds nothing to a part that is there, however it is spelt", async () => {
  const project = new Project({ "Tasks/own/task.yaml": "mine", ".gitignore": "mine", "models.yml": "mine" });
  rmSync(join(project.path, "models.yaml"));
  const { stderr } = await project.expect(0, "init");
  assert.match(
    stderr,
    /Wrote harnesses, \.schemas\.\nAlready there, and left alone: models\.yaml, tasks, \.gitignore\./,
  );
  assert.equal(readFileSync(join(project.path, ".gitignore"), "utf8"), "mine");
  assert.deepEqual(
    ["models.yaml", "tasks"].filter((name) => existsSync(join(project.path, name))),
    [],
  );
  assert.doesNotMatch((await project.expect(0, "init")).stderr, /Wrote/);
  assert.match((await project.expect(2, "init", "models.yml")).stderr, /is a file/);
});
