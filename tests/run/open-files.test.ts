import assert from "node:assert/strict";
import { test } from "node:test";
import { execa } from "execa";
import { assetPath } from "../../src/support/paths.ts";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";

test("more units at once than there may be open files for are refused, but a soft limit is no obstacle", async () => {
  const files = { ...promptRunner(), ...tasks({ a: FINISH }) };
  const plan = (limit: string, concurrency: number) =>
    execa({ cwd: new Project(files).path, reject: false })`sh -c ${`ulimit ${limit}; exec "$@"`} sh ${process.execPath}
      ${assetPath("dist", "matrix.js")} run --dry-run --repeats 1000 --concurrency ${concurrency}`;
  const [refused, remedied, soft] = await Promise.all([
    plan("-n 1024", 1000),
    plan("-n 1024", 320),
    plan("-Sn 256", 320),
  ]);
  assert.deepEqual([refused.exitCode, remedied.exitCode, soft.exitCode], [2, 0, 0]);
  assert.match(refused.stderr, /need 3064 open files, and this process may have 1024.*--concurrency 320/);
});
