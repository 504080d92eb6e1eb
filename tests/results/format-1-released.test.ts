import assert from "node:assert/strict";
import { existsSync, globSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { removeRuns } from "../../src/library/remove.ts";
import { releasedProject } from "../support/stored.ts";

const project = releasedProject();
const run = join(project.path, "results/runs/released");
const stored = globSync(join(run, "{records,evidence}/*"));
const before = stored.map((path) => readFileSync(path));

test("a released run gives its workspace back, is exported, and is replayed", async () => {
  await project.expect(0, "workspace", "6091", "--out", "left");
  assert.deepEqual(readdirSync(join(project.path, "left")), ["link", "notes.txt", "out.txt", "same.txt"]);
  assert.equal(readFileSync(join(project.path, "left/link"), "utf8"), "notes\nmore\n");
  assert.match((await project.expect(0, "export", "atif")).stderr, /Wrote 2 files/);
  await project.expect(0, "replay", "6091");
});

test("a released run is resumed and regraded with units of both formats, and only its plan is rewritten", async () => {
  await project.expect(0, "run", "--name", "released", "--repeats", "3");
  const checks = [{ file: "link", equals: "notes\nmore" }];
  const task = readFileSync(join(project.path, "tasks/edit/task.yaml"), "utf8");
  project.write({ "tasks/edit/task.yaml": task.replace(/^checks:.*/ms, `checks: ${JSON.stringify(checks)}`) });
  await project.expect(0, "regrade");
  const rows = await project.sql(
    "SELECT attempt, grade, score, (SELECT string_agg(DISTINCT change ORDER BY change) FROM files f WHERE f.unit = u.unit) FROM units u ORDER BY repeat",
  );
  assert.deepEqual(rows.map(Object.values), [
    [1, 2, 1, "unknown"],
    [1, 2, 1, "unknown"],
    [1, 2, 1, "added,changed,removed"],
  ]);
  // By which an older matrix refuses it.
  assert.equal(JSON.parse(readFileSync(join(run, "plan.json"), "utf8")).format, 2);
  assert.deepEqual(
    stored.map((path) => readFileSync(path)),
    before,
  );
});

test("a removal that is cut off after the run's folder has gone is finished by the same command", async () => {
  const other = releasedProject();
  const results = join(other.path, "results");
  // A file in the place of a folder stops it as it frees content.
  other.write({ "results/content/claims": "" });
  await assert.rejects(removeRuns(results, ["released"]), { code: "ENOTDIR" });
  assert.deepEqual(readdirSync(join(results, "runs")), []);

  rmSync(join(results, "content/claims"));
  await removeRuns(results, ["released"]);
  assert.ok(!existsSync(join(results, ".removing-released")));
  await assert.rejects(removeRuns(results, ["released"]), { name: "InputError" });
});

test("a workspace that was not kept, not saved or damaged passes neither for empty nor for unchanged", async () => {
  const other = releasedProject();
  const evidence = join(other.path, "results/runs/released/evidence");
  // What format 1 has for "/" and for a SWE-bench repository.
  writeFileSync(join(evidence, "6091e706b0255d55.1.workspace.tar"), Buffer.alloc(1024));
  assert.match((await other.expect(2, "workspace", "6091")).stderr, /workspace was not kept/);
  assert.match((await other.expect(0, "show", "6091")).stdout, /workspace was not kept/);

  // What an attempt that was cut off has.
  for (const path of globSync(join(evidence, "*.tar"))) rmSync(path);
  writeFileSync(join(evidence, "6091e706b0255d55.1.workspace.json"), "{");
  assert.deepEqual(await other.sql("SELECT change FROM files"), [{ change: "unknown" }, { change: "unknown" }]);
});
