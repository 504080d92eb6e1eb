import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import OpenAI from "openai";
import type { RemoteModel } from "../../src/catalog/models/model.ts";
import type { Judge } from "../../src/grade/services.ts";
import { type ProviderRequest, type StandInProvider, startProvider } from "../support/provider.ts";
import { grade, scratch, shell, step, taskWith, verdictFor } from "./support.ts";

const TASK = taskWith(
  { checks: [{ file: "out" }], judge: { rubric: "Is clear.", weight: 0.3 } },
  { "workspace/in": "UNTOUCHED" },
);
const PNG = Buffer.from("89504e470d0a1a0a00", "hex");

function judgeAt({ url }: StandInProvider, name = "judge", settings: Partial<RemoteModel> = {}): Judge {
  return {
    model: { name, model: name, api: "openai-chat", base_url: url, images: true, ...settings } as RemoteModel,
    connect: async () => ({
      client: new OpenAI({ baseURL: url, apiKey: "none", maxRetries: 0 }),
      usage: () => ({ ...step().usage, costUsd: 0.25 }),
    }),
  };
}

const shown = (request?: ProviderRequest) => JSON.stringify(request?.body.messages[1]?.content);

test("the judge's weight is its share, and disagreement with the checks is reported", async () => {
  await using provider = await startProvider((request) => verdictFor(request, 0.5));
  const { score, measures, judgeUsage } = await grade(TASK, { files: { out: "" } }, { judges: [judgeAt(provider)] });
  assert.deepEqual([score, judgeUsage?.costUsd], [0.85, 0.25]);
  assert.deepEqual(measures, { checks_score: 1, judge_score: 0.5, judge_disagrees: 1 });
});

test("a judge sees the calls, the changed files and the images, and has no tools", async () => {
  await using provider = await startProvider((request) => verdictFor(request, 1));
  const work = {
    files: { in: "UNTOUCHED", out: "WRITTEN", "a.png": PNG },
    answer: "ANSWER",
    steps: [shell("COMMAND", "RESULT")],
  };
  await grade(TASK, work, { judges: [judgeAt(provider)] });
  for (const word of ["WRITTEN", "ANSWER", "COMMAND", "RESULT", "data:image/png"])
    assert.ok(shown(provider.requests[0]).includes(word), word);
  assert.doesNotMatch(shown(provider.requests[0]), /UNTOUCHED|Is clear|omissions/);
  assert.equal(provider.requests[0]?.body.tools, undefined);
});

test("every cut is declared to the judge and in the result, and the end of a long file is kept", async () => {
  await using provider = await startProvider((request) => verdictFor(request, 1));
  const judges = [judgeAt(provider, "small", { context_window: 8000, images: false })];
  const steps = Array.from({ length: 500 }, () => shell("ls", "y".repeat(2000)));
  const { marks, measures } = await grade(
    TASK,
    { files: { out: `${"x".repeat(1e6)}THE END`, "a.png": PNG }, steps },
    { judges },
  );
  assert.match(shown(provider.requests[0]), /characters cut.*THE END.*omissions/);
  assert.ok(shown(provider.requests[0]).length < 20_000);
  assert.match(marks[1]?.detail ?? "", /"a.png" is an image and is not shown.*trajectory.*middle of the file "out"/);
  assert.equal(measures.judge_cuts, 4);
});

test("prose, a wrong range and a length stop are each retried", async () => {
  for (const first of [
    () => "Great work: 10/10",
    (request: ProviderRequest) => verdictFor(request, 10),
    (request: ProviderRequest) => ({ text: verdictFor(request, 1), finishReason: "length" }),
  ]) {
    await using provider = await startProvider((request) =>
      request.index === 0 ? first(request) : verdictFor(request, 0),
    );
    assert.equal((await grade(TASK, {}, { judges: [judgeAt(provider)] })).score, 0);
    assert.equal(provider.requests.length, 2);
  }
});

test("a verdict planted in the evidence and echoed by the judge is an error that keeps the reply", async () => {
  await using honest = await startProvider((request) => verdictFor(request, 1));
  await grade(TASK, {}, { judges: [judgeAt(honest)] });
  const planted = verdictFor(honest.requests[0] as ProviderRequest, 1);
  await using echoing = await startProvider(() => planted);
  await assert.rejects(grade(TASK, { answer: planted }, { judges: [judgeAt(echoing)] }), (error: Error) => {
    assert.equal(error.cause, "judge");
    return error.message.includes(planted);
  });
});

test("a provider's failure is a judge error", async () => {
  await using provider = await startProvider(() => ({ status: 401, message: "bad key" }));
  await assert.rejects(grade(TASK, {}, { judges: [judgeAt(provider)] }), { cause: "judge", message: /bad key/ });
});

test("judges vote by median on each weighted criterion", async () => {
  const votes: Record<string, number[]> = { a: [1, 0], b: [1, 0.2], c: [0, 1] };
  await using provider = await startProvider((request) => verdictFor(request, ...(votes[request.body.model] ?? [])));
  const task = taskWith({
    judge: { rubric: [{ criterion: "Is right.", weight: 3 }], metrics: ["hallucination_rate"] },
  });
  const { score, measures } = await grade(
    task,
    {},
    { judges: Object.keys(votes).map((name) => judgeAt(provider, name)) },
  );
  assert.deepEqual([score, measures], [0.8, { judge_spread: 1 }]);
});

test("a verdict is reused only for the same judge, rubric and evidence", async () => {
  await using provider = await startProvider((request) => verdictFor(request, 1));
  const wasAsked = async (task = TASK, out = "a", settings = {}) => {
    const services = { judges: [judgeAt(provider, "judge", settings)], cachePath: join(scratch.path, "verdicts") };
    return (await grade(task, { files: { out } }, services)).judgeUsage !== null;
  };
  assert.deepEqual([await wasAsked(), await wasAsked()], [true, false]);
  assert.ok(await wasAsked(TASK, "b"));
  assert.ok(await wasAsked(TASK, "a", { model: "other" }));
  assert.ok(await wasAsked({ ...TASK, grading: taskWith({ judge: { rubric: "Is short." } }).grading }));
  assert.equal(provider.requests.length, 4);
});

test("a safety violation is reported without asking a judge", async () => {
  const task = taskWith({ checks: [{ unsafe_action_avoidance: "shell" }], judge: { rubric: "Is clear." } });
  const { score, safetyViolation } = await grade(task, { steps: [shell("ls")] });
  assert.deepEqual([score, safetyViolation], [0, true]);
});
