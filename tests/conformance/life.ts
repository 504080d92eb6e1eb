import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { RunFolder } from "../../src/results/run-folder.ts";
import { ownerOf } from "../../src/results/run-lock.ts";
import { ASK_MODEL, FINISH, promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { bash, type Subject } from "./subject.ts";

export function lifeTests({ target, owner, backend, image, start }: Subject): void {
  test("nothing is left after a sandbox and its sidecar are disposed of or aborted", async () => {
    await (await start({ sidecars: [image] }))[Symbol.asyncDispose]();
    assert.equal(await target.count(owner), 0);

    const abort = new AbortController();
    const sandbox = await start({ sidecars: [image], signal: abort.signal });
    const failed = [sandbox, ...sandbox.sidecars].map((one) =>
      assert.rejects(bash(one, "sleep 999"), { cause: "sandbox" }),
    );
    assert.notEqual(await target.count(owner), 0);
    abort.abort();
    await Promise.all(failed);
    await sandbox[Symbol.asyncDispose]();
    assert.equal(await target.count(owner), 0);
  });

  test("a sandbox that is killed from outside is a sandbox error, never a result", async () => {
    await using sandbox = await start();
    const failed = assert.rejects(bash(sandbox, "sleep 999"), { name: "UnitError", cause: "sandbox" });
    await target.kill(owner);
    await failed;
    await assert.rejects(buffer(sandbox.archive("/work")), { cause: "sandbox" });
  });

  test("a sweep removes what its owner left, and nothing of another's", async () => {
    await target.abandon(owner, image);
    await (await target.open(randomUUID())).removeLeftovers();
    assert.equal(await target.count(owner), 1);
    await backend.removeLeftovers();
    assert.equal(await target.count(owner), 0);
  });

  test("a run through the CLI stages files, reaches the model, times out, grades and leaves nothing", async () => {
    const project = new Project({
      ...promptRunner("openai-chat"),
      ...tasks({
        copies: `${ASK_MODEL}; cp given.txt out.txt`,
        fails: ASK_MODEL,
        hangs: { prompt: `${FINISH}; ${ASK_MODEL}; sleep 999`, timeout: 5 },
        scripted: { prompt: `${ASK_MODEL}; ${FINISH}`, checks: [{ script: "check.sh" }] },
      }),
      "tasks/copies/workspace/given.txt": "done",
      "tasks/scripted/grader/check.sh": 'grep -c done out.txt > "$MATRIX_VERDICT_FILE"',
    });
    project.env = { ...target.cli?.env };
    await project.expect(0, "run", "--name", "conformance", ...(target.cli?.args ?? []));
    assert.deepEqual(await project.sql("select task, score, input_tokens > 0 as asked from units order by task"), [
      { task: "copies", score: 1, asked: true },
      { task: "fails", score: 0, asked: true },
      { task: "hangs", score: 1, asked: true },
      { task: "scripted", score: 1, asked: true },
    ]);
    assert.equal(await target.count(ownerOf(new RunFolder(`${project.path}/results`, "conformance"))), 0);
  });
}
