import assert from "node:assert/strict";
import { test } from "node:test";
import { WEB_FETCH } from "../../src/catalog/tasks/tools.ts";
import { callsOf } from "../../src/grade/checks/calls.ts";
import type { Submission } from "../../src/grade/checks/kind.ts";

test("a fetch counts once, whether the harness or the gateway served it, and the same in a regrade", async () => {
  const call = { name: "web_fetch", arguments: { url: "https://example.com" }, startMs: 0 };
  const steps = [{ startMs: 0, toolCalls: [{ ...call, kind: "fetch" }] }];
  for (const tools of [[WEB_FETCH], undefined]) {
    const kindsWith = async (taskToolCalls: object[]) => {
      const submission = { task: { tools }, trajectory: async () => ({ steps, taskToolCalls }) };
      return (await callsOf(submission as unknown as Submission)).map(({ kind }) => kind);
    };
    assert.deepEqual(await kindsWith([]), ["fetch"]);
    assert.deepEqual(await kindsWith([call]), ["task"]);
  }
});
