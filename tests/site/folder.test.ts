import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Project } from "../support/project.ts";
import { writeRun } from "../support/synthetic-results.ts";
import { filesIn, textOfSite } from "./support.ts";

async function projectWithResults() {
  const project = new Project();
  const results = join(project.path, "results");
  const folder = await writeRun(results, { tasks: ["a"], outcome: () => ({ score: 1, answer: "KEPT-ANSWER" }) });
  return { project, results, folder, out: join(project.path, "site") };
}

test("a new build leaves nothing of the last, even of an interrupted one, and keeps other people's files", async () => {
  const { project, results, out } = await projectWithResults();
  const outcome = () => ({ score: 0, answer: "STALE-ANSWER" });
  const stale = await writeRun(results, { run: "old", tasks: ["stale-1", "stale-2"], outcome });
  const theirs = { "site/CNAME": "example.com", "site/matrix-site/units/notes.js": "mine" };
  project.write(theirs);
  await project.expect(0, "site");
  assert.match(textOfSite(out), /STALE-ANSWER/);

  rmSync(stale.path, { recursive: true });
  rmSync(join(out, "index.html"));
  await project.expect(0, "site");
  assert.doesNotMatch(textOfSite(out), /STALE-ANSWER|stale-1/);
  assert.match(textOfSite(out), /KEPT-ANSWER/);
  for (const [path, text] of Object.entries(theirs)) assert.equal(readFileSync(join(project.path, path), "utf8"), text);
});

test("a file or link that it did not write stops the build before anything is changed", async () => {
  const { project, out } = await projectWithResults();
  await project.expect(0, "site");
  const before = filesIn(out);
  for (const name of ["matrix-site/units/0.js", "matrix-site/app.css", "index.html"]) {
    const original = readFileSync(join(out, name));
    writeFileSync(join(out, name), "mine");
    assert.ok((await project.expect(2, "site")).stderr.includes(`${name}: is in the way`));
    assert.equal(readFileSync(join(out, name), "utf8"), "mine");
    assert.deepEqual(filesIn(out), before);
    writeFileSync(join(out, name), original);
  }

  mkdirSync(join(project.path, "linked"));
  symlinkSync(join(out, "matrix-site"), join(project.path, "linked/matrix-site"));
  assert.match((await project.expect(2, "site", "--out", "linked")).stderr, /matrix-site: is in the way/);
  assert.match((await project.expect(2, "site", "--out", "models.yaml")).stderr, /models.yaml: is in the way/);
  assert.deepEqual(filesIn(out), before);
});

test("with no results it says so and writes nothing", async () => {
  const project = new Project();
  assert.match((await project.expect(2, "site")).stderr, /holds no results yet/);
  assert.ok(!existsSync(join(project.path, "site")));
});

test("damaged evidence costs only its own part of the site", async () => {
  const { project, folder, out } = await projectWithResults();
  const { trajectory, workspace } = folder.evidencePaths(folder.readPlan()?.units[0]?.unit ?? "", 1);
  for (const path of [trajectory, workspace]) writeFileSync(path, "{ damaged".repeat(100));
  await project.expect(0, "site");
  assert.match(textOfSite(out), /"answer":"KEPT-ANSWER".*"trajectory":null,"workspace":null/);
});
