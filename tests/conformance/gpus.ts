import assert from "node:assert/strict";
import { test } from "node:test";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import type { Subject } from "./subject.ts";

export function gpuTests({ target }: Subject): void {
  test("a task that asks for more GPUs than there are is never started or scored, and the others run", async () => {
    const greedy = { prompt: FINISH, resources: { gpus: 99 } };
    const project = new Project({ ...promptRunner(), ...tasks({ greedy, plain: FINISH }) });
    project.env = { ...target.cli?.env };
    const { stderr } = await project.expect(3, "run", ...(target.cli?.args ?? []));
    assert.match(stderr, /Starting no units on greedy, which asks for a GPU: .*leave the task out/s);
    assert.deepEqual(await project.sql("select task, status = 'pending' as waits, score from units order by task"), [
      { task: "greedy", waits: true, score: null },
      { task: "plain", waits: false, score: 1 },
    ]);
  });
}
