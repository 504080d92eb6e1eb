import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import type { ReplayComparison } from "../../src/results/replay-comparison.ts";
import { FINISH, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { CALL_USD, commandDue, KEY, lines, loopProject, perform } from "./support.ts";

const provider = await startProvider((request) => {
  const command = commandDue(request);
  return perform(request.body.model === "other" && command === "echo wrong > out.txt" ? FINISH : command);
});
after(() => provider[Symbol.asyncDispose]());

const project = new Project({
  ...loopProject(provider.url),
  ...tasks({
    steady: lines("date; mktemp; hostname; ls -l /etc/hosts", FINISH),
    fickle: lines("echo ready", "od -An -N6 -tu1 /dev/urandom", FINISH),
    wrong: lines("echo kept > first.txt", "echo wrong > out.txt"),
  }),
});
const EVERYTHING = "SELECT *, (SELECT count(*) FROM attempts) AS attempts FROM units ORDER BY task";
let results: unknown;

before(async () => {
  project.env = KEY;
  await project.expect(0, "run");
  project.env = {};
  results = await project.sql(EVERYTHING);
});

test("a replay needs no key, calls no model, and gives the same score though dates and names have changed", async () => {
  const calls = provider.requests.length;
  const { stdout } = await project.expect(0, "replay", "--where", "task=steady");
  assert.match(stdout, /4 steps from the recording\. It cost nothing\./);
  assert.match(stdout, /No divergence\. The score is the same\./);
  assert.equal(provider.requests.length, calls);
});

test("a result that really differs is reported at the step that matrix show gives it", async () => {
  const { stdout } = await project.expect(1, "replay", "--where", "task=fickle");
  assert.match(
    stdout,
    /Diverged at step 3: the result of bash differs\n {2}recorded\n {2}│ [ \d]+\n {2}now\n {2}│ [ \d]+\n/,
  );
  assert.match(
    (await project.expect(0, "show", "--where", "task=fickle")).stdout,
    /Step 3, .*\n.*tool bash\n.*urandom/,
  );
});

test("another model takes over after a step, pays for its own calls alone, and is kept out of the results", async () => {
  const calls = provider.requests.length;
  const flags = ["--where", "task=wrong", "--from-step", "2", "--model", "other", "--format", "json"];
  const replay: ReplayComparison = JSON.parse((await project.expect(0, "replay", ...flags)).stdout);
  assert.deepEqual(
    provider.requests.slice(calls).map(({ body }) => body.model),
    ["other", "other"],
  );
  assert.deepEqual([replay.steps, replay.now.steps, replay.recorded?.score, replay.now.score], [2, 4, 0, 1]);
  assert.equal(replay.paidUsd?.toFixed(4), (2 * CALL_USD).toFixed(4));

  assert.match((await project.expect(0, "show", replay.id)).stdout, /is a replay of.*0\.000 became 1\.000.*Step 4/s);
  assert.equal((await project.expect(0, "show", replay.id, "--file", "first.txt")).stdout, "kept");
  assert.deepEqual(await project.sql(EVERYTHING), results);
});

test("a replay that cannot work is refused before it starts", async () => {
  const refusal = async (...flags: string[]) =>
    (await project.expect(2, "replay", "--where", "task=wrong", ...flags)).stderr;
  assert.match(await refusal("--from-step", "5"), /give 0 to 4/);
  assert.match(await refusal("--model", "other"), /--from-step/);
  assert.match(await refusal("--from-step", "1"), /TEST_KEY is not set/);
});
