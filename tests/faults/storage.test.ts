import assert from "node:assert/strict";
import { cpSync, existsSync, globSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { RunFolder } from "../../src/results/run-folder.ts";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { releasedProject } from "../support/stored.ts";

/** Kills the command as soon as something fits the pattern, and gives whether that was before its end. */
async function killAt(project: Project, pattern: string, ...args: string[]): Promise<boolean> {
  const command = project.matrix(...args);
  let hasEnded = false;
  const ended = command.finally(() => (hasEnded = true));
  while (!hasEnded && globSync(pattern, { cwd: join(project.path, "results") }).length === 0) await sleep(1);
  command.kill("SIGKILL");
  return (await ended).signal === "SIGKILL";
}

function assertWhole(folder: RunFolder): void {
  for (const { unit, attempt } of folder.listRecords().filter(({ grade }) => grade === 1)) {
    using workspace = folder.openWorkspace(unit, attempt, "/workspace");
    const files = [...workspace.walk()].flatMap(([, item]) => (item.type === "file" ? workspace.read(item) : []));
    assert.ok(files.some((bytes) => `${bytes}` === "done\n"));
  }
}

const MOMENTS = {
  "its plan is replaced": "audit/*",
  "its first workspace of format 2 is saved": "runs/*/evidence/*.workspace.json*",
  "its snapshot is written": "runs/*/snapshots/*/*",
  "the database is written": "matrix.duckdb*",
};

for (const [moment, pattern] of Object.entries(MOMENTS)) {
  test(`a run of format 1 that is killed as ${moment} opens whole, and is resumed`, async () => {
    const project = releasedProject();
    const stored = globSync(join(project.path, "results/runs/*/{records,evidence}/*"));
    const before = stored.map((path) => readFileSync(path));
    const resume = ["run", "--name", "released", "--repeats", "4"];
    assert.ok(await killAt(project, pattern, ...resume));
    assert.deepEqual(await project.sql("SELECT sum(score) n FROM units WHERE repeat <= 2"), [{ n: 2 }]);
    await project.expect(0, ...resume);
    assert.deepEqual(await project.sql("SELECT sum(score) n FROM units"), [{ n: 4 }]);
    assertWhole(RunFolder.find(join(project.path, "results")));
    assert.deepEqual(
      stored.map((path) => readFileSync(path)),
      before,
    );
  });
}

const WRITES_MUCH = `for n in $(seq 300); do head -c 20000 /dev/urandom > own$n; done; seq 900000 > common; ${FINISH}`;
const newProject = () => new Project({ ...promptRunner(), ...tasks({ much: WRITES_MUCH }) });
const run = (name: string) => ["run", "--harnesses", "shell", "--repeats", "2", "--name", name];

test("a run that is killed while it stores content leaves none of it after a resume", async () => {
  const project = newProject();
  assert.ok(await killAt(project, "runs/r/content/*.tmp", ...run("r")));
  await project.expect(0, ...run("r"));
  assertWhole(RunFolder.find(join(project.path, "results")));
  assert.deepEqual(globSync("results/**/*.tmp", { cwd: project.path }), []);
});

test("a removal that is killed is finished by the same command, and costs no run beside it anything", async () => {
  const project = newProject();
  const results = join(project.path, "results");
  await project.expect(0, ...run("old"));
  cpSync(join(results, "runs/old"), join(results, "runs/copy"), { recursive: true });
  assert.ok(await killAt(project, ".removing-copy/run", "remove", "copy"));
  assert.ok(!existsSync(join(results, "matrix.duckdb")));
  assert.deepEqual(await project.sql("SELECT run FROM runs"), [{ run: "old" }]);
  await project.expect(0, "remove", "copy");

  const live = project.expect(0, ...run("new"));
  while (globSync("runs/new/content/*.tmp", { cwd: results }).length === 0) await sleep(1);
  await Promise.all([project.expect(0, "remove", "old"), live]);
  const folder = RunFolder.find(results, "new");
  assertWhole(folder);
  assert.deepEqual(await project.sql("SELECT run, sum(score) n FROM units GROUP BY run"), [{ run: "new", n: 2 }]);
  assert.deepEqual(readdirSync(join(results, "content")).sort(), [...folder.content.list(), "claims"].sort());
  assert.deepEqual([globSync(".removing-*", { cwd: results }), readdirSync(join(results, "runs"))], [[], ["new"]]);
});
