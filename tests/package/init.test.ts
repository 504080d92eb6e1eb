import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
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

  await outer.expect(0, "-C", project, "run");
  const { stdout } = await outer.expect(0, "-C", project, "slice", "--by", "model", "--format", "json");
  const [careful, sloppy] = JSON.parse(stdout);
  assert.deepEqual([careful.model, careful.score, careful.scored], ["scripted-careful", 1, 6]);
  assert.ok(sloppy.score < 1);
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
