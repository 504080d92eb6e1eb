import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { importResults } from "../../src/library/import/import.ts";
import { removeRuns } from "../../src/library/remove.ts";
import { runReadOnly } from "../../src/results/read-only-query.ts";
import { RunFolder } from "../../src/results/run-folder.ts";
import { lockRun } from "../../src/results/run-lock.ts";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { defaultImageName } from "../support/images.ts";
import { Project } from "../support/project.ts";
import { bytesUnder } from "../support/stored.ts";

const LARGE = randomBytes(300_000);
const EDIT = `${FINISH}; touch -r same.txt /tmp/time; echo bbbb > same.txt; touch -r /tmp/time same.txt; rm gone.txt; chmod +x tool
  head -c 50000 /dev/urandom > own.bin`;
const LINKS = `mkdir -p sub/empty; ln -s /workspace/out.txt sub/absolute; ln -s ../.. sub/up; ln -s /etc/passwd outside; ln out.txt twin`;
const START = { "same.txt": "aaaa\n", "gone.txt": "gone", tool: "#!/bin/sh", "kept/large.bin": LARGE };
const under = (folder: string) =>
  Object.fromEntries(Object.entries(START).map(([path, data]) => [`${folder}/${path}`, data]));

const project = new Project({
  ...promptRunner(),
  ...tasks({
    given: `${EDIT}; ${LINKS}`,
    vast: `${FINISH}; truncate -s 5G sparse`,
    imaged: { prompt: EDIT, setup: "echo $RANDOM > set-up.txt" },
  }),
  ...under("tasks/given/workspace"),
  ...under("tasks/imaged/image/start"),
  "tasks/imaged/image/Dockerfile": `FROM ${await defaultImageName()}\nCOPY start /workspace`,
});
const results = join(project.path, "results");
for (const run of ["first", "second"]) await project.expect(0, "run", "--harnesses", "shell", "--name", run);

test("files lists what the agent changed, whether its start came from the task or from an image and a set-up", async () => {
  const changesOf = async (task: string) =>
    (
      await runReadOnly(
        results,
        `SELECT path, change, size FROM files WHERE run = 'second' AND task = '${task}' ORDER BY path`,
      )
    ).rows.map(String);
  const edits = ["gone.txt,removed,", "out.txt,added,5", "own.bin,added,50000", "same.txt,changed,5", "tool,changed,9"];
  assert.deepEqual(await changesOf("imaged"), edits);
  const links = ["outside,added,", "sub/absolute,added,", "sub/up,added,", "twin,added,5"];
  assert.deepEqual(await changesOf("given"), [...edits, ...links].sort());
});

test("a workspace that is over the limit passes neither for unchanged nor for empty", async () => {
  const { rows } = await runReadOnly(results, "SELECT DISTINCT path, change FROM files WHERE task = 'vast'");
  assert.deepEqual(rows, [[".", "unknown"]]);
  assert.match((await project.expect(2, "workspace", "--where", "task=vast")).stderr, /was not kept/);
});

test("a file that tasks and runs share is on disk once", () => {
  assert.ok(bytesUnder(join(results, "runs")) < 2 * LARGE.length + 4 * 50_000);
});

test("a workspace comes back as a new folder, in which nothing leads outside", async () => {
  const command = ["workspace", "--where", "task=given", "--out", "out/left"];
  assert.match((await project.expect(0, ...command)).stderr, /Left out 2 links .*: outside, sub\/up\nWrote 7 files/);
  const at = (path: string) => join(project.path, "out/left", path);
  assert.deepEqual(readFileSync(at("kept/large.bin")), LARGE);
  assert.deepEqual(readdirSync(at("sub")), ["absolute", "empty"]);
  assert.deepEqual([readlinkSync(at("sub/absolute")), readFileSync(at("twin"), "utf8")], ["../out.txt", "done\n"]);
  assert.ok(statSync(at("tool")).mode & 0o100);

  writeFileSync(at("out.txt"), "mine");
  assert.match((await project.expect(2, ...command)).stderr, /exists, and is never overwritten/);
  assert.deepEqual([readFileSync(at("out.txt"), "utf8"), readdirSync(at(".."))], ["mine", ["left"]]);
});

test("a run's folder that was copied alone is imported whole, and refused if its content is forged or missing", async () => {
  const other = new Project();
  const [copy, theirs] = [new RunFolder(other.path, "second"), join(other.path, "results")];
  cpSync(new RunFolder(results, "second").path, copy.path, { recursive: true });
  await importResults(theirs, [copy.path]);
  await other.expect(0, "workspace", "--where", "task=imaged", "--out", "left");
  assert.deepEqual(readFileSync(join(other.path, "left/kept/large.bin")), LARGE);

  const [one, another] = copy.content.list().map((digest) => copy.content.pathOf(digest));
  cpSync(one, another);
  await assert.rejects(importResults(theirs, [copy.path], "forged"), /is damaged/);
  rmSync(copy.content.path, { recursive: true });
  await assert.rejects(importResults(theirs, [copy.path], "bare"), /is missing/);
});

test("a run is removed with the content that only it used, but never while it is going on", async () => {
  const [first, second] = ["first", "second"].map((run) => new RunFolder(results, run));
  {
    using _lock = await lockRun(second);
    await assert.rejects(removeRuns(results, ["first", "second"]), /"second" is going on, so nothing was removed/);
  }
  await assert.rejects(removeRuns(results, ["../runs/first"]), /No run is named/);
  assert.ok(existsSync(first.planPath));

  await project.expect(0, "remove", "first");
  assert.deepEqual(readdirSync(join(results, "content")).sort(), [...second.content.list(), "claims"].sort());
  for (const digest of second.content.list()) second.content.read(digest);
  const database = readFileSync(join(results, "matrix.duckdb"));
  assert.deepEqual([database.includes("first"), database.includes("second")], [false, true]);
});

test("each repeat's changes count from its own start, whether or not a set-up makes that differ", async () => {
  const repeated = new Project({
    ...promptRunner(),
    ...tasks({
      plain: { prompt: `${FINISH}; rm gone.txt`, image: await defaultImageName() },
      "set-up": { prompt: `${FINISH}; rm gone.txt`, setup: "head -c 16 /dev/urandom > own.bin" },
    }),
    ...under("tasks/plain/workspace"),
    ...under("tasks/set-up/workspace"),
  });
  await repeated.expect(0, "run", "--harnesses", "shell", "--repeats", "2");
  assert.deepEqual(await repeated.sql("SELECT path, change, count(*) AS units FROM files GROUP BY ALL ORDER BY path"), [
    { path: "gone.txt", change: "removed", units: 4 },
    { path: "out.txt", change: "added", units: 4 },
  ]);
});
