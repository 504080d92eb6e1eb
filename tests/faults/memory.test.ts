import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { chance, scaled } from "./support/chance.ts";
import { PASSING_FAULTS } from "./support/provider-faults.ts";
import {
  assertNothingLeft,
  assertSoundScores,
  callOf,
  folderOf,
  numbered,
  projectOf,
  RUN,
  soundReply,
} from "./support/workload.ts";

const LIMIT_MB = 300;
/** What garbage that awaits collection may add. */
const FLAT_WITHIN_MB = 30;
const TASKS = scaled(150, 4);
const UNITS = 9 * 3 * TASKS;
const skip = process.platform !== "linux" && "memory is read from /proc";

/** Runs to the end, and gives the runner's resident memory at each stage that `stageNow` names, and its peak. */
async function measure(project: Project, stageNow: () => number) {
  const run = project.matrix("run", "--name", RUN, "--concurrency", "8");
  const samples: { stage: number; mb: number }[] = [];
  let peakMb = 0;
  const sampler = setInterval(() => {
    if (run.nodeChildProcess.exitCode !== null) return;
    const status = readFileSync(`/proc/${run.pid}/status`, "utf8");
    const [peak, now] = ["VmHWM", "VmRSS"].map((key) => Number(status.match(`${key}:\\s+(\\d+)`)?.[1]) / 1024);
    if (!now) return;
    peakMb = peak;
    samples.push({ stage: stageNow(), mb: now });
  }, 20);
  const { exitCode, stderr } = await run.finally(() => clearInterval(sampler));
  assert.equal(exitCode, 0, stderr.slice(-3000));
  const medianMb = (stage: number) => {
    const sorted = samples.flatMap((sample) => (sample.stage === stage ? sample.mb : [])).sort((a, b) => a - b);
    return Math.round(sorted[sorted.length >> 1]);
  };
  return { medianMb, peakMb: Math.round(peakMb) };
}

test(`${UNITS} units finish with a tenth of the calls failing, in flat memory`, { skip }, async (context) => {
  const faults = Object.values(PASSING_FAULTS);
  const tries = new Map<string, number>();
  let failed = 0;
  await using provider = await startProvider((request, response) => {
    const { unit, turn } = callOf(request);
    const call = `${unit} ${turn}`;
    tries.set(call, (tries.get(call) ?? 0) + 1);
    const luck = chance(call, tries.get(call));
    if (luck >= 0.1) return soundReply(request, " and so on".repeat(200));
    failed++;
    return faults[Math.floor(luck * 10 * faults.length)](request, response);
  });
  const models = numbered("m", 9).map((model) => [model, remoteModel(provider.url, { model, retries: 8, timeout: 3 })]);
  const project = projectOf({ models: Object.fromEntries(models), harnesses: 3, tasks: TASKS, tries: 8 });

  const { medianMb, peakMb } = await measure(project, () => Math.floor((10 * tries.size) / (2 * UNITS)));
  const tenths = Array.from({ length: 10 }, (_, tenth) => medianMb(tenth));
  context.diagnostic(`${failed} of ${provider.requests.length} calls failed`);
  context.diagnostic(`resident MB in each tenth of the run: ${tenths.join(" ")}; peak, with publishing: ${peakMb}`);
  await assertSoundScores(project, UNITS);
  await assertNothingLeft(project);
  assert.ok(peakMb < LIMIT_MB);
  assert.ok(tenths[9] < tenths[4] + FLAT_WITHIN_MB);
});

test("an agent that prints a gigabyte leaves the runner's memory flat", { skip }, async (context) => {
  const bytes = scaled(2 ** 30, 2 ** 27);
  await using provider = await startProvider();
  const mark = `curl -sS "$OPENAI_BASE_URL/chat/completions" -d '{"messages": []}' > /dev/null`;
  const print = `echo HEAD; yes | head -c ${bytes - 10}; echo TAIL`;
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url) } },
    ...promptRunner(),
    ...tasks({ t: [mark, "sleep 1", mark, print, mark, "sleep 1", mark, FINISH].join("; ") }),
  });
  const { medianMb, peakMb } = await measure(project, () => provider.requests.length);
  const [before, during, after] = [1, 2, 3].map(medianMb);
  context.diagnostic(
    `resident MB before, during and after ${bytes} bytes: ${before} ${during} ${after}; peak ${peakMb}`,
  );
  assert.ok(peakMb < LIMIT_MB && Math.max(during, after) < before + FLAT_WITHIN_MB);

  const [{ unit, score }] = await project.sql("SELECT unit, score FROM units");
  const { text, ...counts } = folderOf(project).readAttempt(String(unit), 1).agent?.stdout ?? assert.fail();
  assert.deepEqual([score, counts], [1, { bytes, truncated: true }]);
  assert.match(text, /^HEAD\n.*TAIL\n$/s);
});
