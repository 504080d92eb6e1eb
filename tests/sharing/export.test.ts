import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import type { Trajectory } from "../../src/gateway/record/trajectory.ts";
import { fileName } from "../../src/results/exporter.ts";
import { served, shell, step } from "../grade/support.ts";
import { Project } from "../support/project.ts";
import { writeRun } from "../support/synthetic-results.ts";

const project = new Project();
const folder = await writeRun(join(project.path, "results"), {
  models: ["m", "scripted"],
  tasks: {
    "set/a": { scenario: ["Office/Mail"], capability: ["math", "tools"] },
    b: { scenario: ["Office/Calendar"], capability: ["math"] },
    broken: { scenario: ["Legal"] },
    unstarted: {},
  },
  repeats: 2,
  outcome: ({ task, repeat }) =>
    ({ "set/a": { score: 1 }, b: { score: repeat / 4 }, broken: { fault: "provider" as const } })[task],
});

const usage = { ...step().usage, inputTokens: 50, cacheReadTokens: 20, outputTokens: 5 };
const call = { id: "", name: "bash", kind: "shell", arguments: "{not json", result: "Error", failed: true } as const;
const trajectory: Trajectory = {
  system: "Be brief.",
  tools: ["bash"],
  steps: [
    step({ thread: 1, prompt: "Give a title.", text: "Sums", usage }),
    step({ startMs: 10, prompt: "Do set/a.", reasoning: "Hm.", usage, toolCalls: [call, { ...call, result: null }] }),
    { ...shell("ls", "a\u001b[2J"), startMs: 20 },
  ],
  taskToolCalls: [served("get_order", { id: 7 }, { startMs: 15 })],
  connections: [{ host: "example.com", port: 443, allowed: false, startMs: 25 }],
};
const unit = folder.readPlan()?.units[0]?.unit ?? "";
writeFileSync(folder.evidencePaths(unit, 1).trajectory, JSON.stringify(trajectory));

async function exported(...args: string[]) {
  const { stdout, stderr } = await project.expect(0, "export", ...args);
  return {
    stderr,
    files: stdout.split("\n").map((path) => JSON.parse(readFileSync(join(project.path, path), "utf8"))),
  };
}

test("ATIF numbers each thread's steps from 1, ties results to calls, and leaves out what is unknown", async () => {
  const { files, stderr } = await exported("atif");
  assert.equal(files.length, 12);
  assert.match(stderr, /no trajectory: 4 of 16 units/);
  assert.equal(files.filter(({ notes }) => /scripted/.test(notes)).length, 6);

  const document = files.find(({ extra }) => extra.unit === unit);
  const outline = ({ steps }: { steps: Record<string, string>[] }) =>
    steps.map((one) => `${one.step_id} ${one.source} ${one.message}`);
  assert.equal(document.schema_version, "ATIF-v1.8");
  assert.deepEqual(outline(document), ["1 system Be brief.", "2 user Do set/a.", "3 agent ", "4 agent "]);
  assert.deepEqual(document.subagent_trajectories.map(outline), [["1 user Give a title.", "2 agent Sums"]]);
  assert.notEqual(document.subagent_trajectories[0].trajectory_id, document.trajectory_id);

  const { tool_calls, observation, metrics, reasoning_content } = document.steps[2];
  const sent = { function_name: "bash", arguments: {}, extra: { kind: "shell", raw_arguments: "{not json" } };
  assert.deepEqual(
    tool_calls,
    ["call_2_1", "call_2_2"].map((tool_call_id) => ({ tool_call_id, ...sent })),
  );
  assert.deepEqual(observation.results, [{ source_call_id: "call_2_1", content: "Error", extra: { failed: true } }]);
  const { extra: _, ...counts } = metrics;
  assert.deepEqual(
    [reasoning_content, counts],
    ["Hm.", { prompt_tokens: 50, completion_tokens: 5, cached_tokens: 20 }],
  );
});

test("a PawBench submission counts errors and missing units as 0, labels a scripted model, and imports again", async () => {
  const { files, stderr } = await exported("pawbench", "--out", "submissions");
  const [{ overall, automated, tasks, tasks_errored, tasks_missing, by_capability, by_scenario_top }, scripted] = files;
  assert.deepEqual([overall, automated, tasks, tasks_errored, tasks_missing], [0.3438, 0.6875, 4, 1, 1]);
  assert.deepEqual(by_capability, { math: 0.6875, tools: 1 });
  assert.deepEqual(by_scenario_top, { Office: 0.6875, Legal: 0 });
  assert.equal(scripted.model, "scripted (scripted)");
  assert.equal(scripted.judge, null, "nothing was judged");
  assert.match(stderr, /150 tasks, and these scores are over 4.*m × h: counted as 0 are 1 in error and 1 missing/s);

  const other = new Project();
  await other.expect(0, "import", join(project.path, "submissions"));
  const { stdout } = await other.expect(0, "slice", "--by", "model", "--where", "capability=math");
  assert.match(stdout, /\(scripted\) +0\.688 +1 +1 +aggregate, scripted/);
});

test("a unit that both checks and a judge graded gives each side of a submission the plain mean of its marks", async () => {
  const hybrid = new Project();
  const run = await writeRun(join(hybrid.path, "results"), { tasks: ["a"], outcome: () => ({ score: 0.5 }) });
  const grade = run.readGrade(run.readPlan()?.units[0]?.unit ?? "", 1, 1);
  const [mark] = grade.verdict?.marks ?? [];
  assert.ok(grade.verdict && mark);
  grade.verdict.marks.push({ ...mark, score: 1, weight: 3 }, { ...mark, kind: "judge", score: 0.2 });
  await run.saveGrade(grade);
  const { stdout } = await hybrid.expect(0, "export", "pawbench");
  const { overall, automated, judge } = JSON.parse(readFileSync(join(hybrid.path, stdout), "utf8"));
  assert.deepEqual([overall, automated, judge], [0.5, 0.75, 0.2]);
});

test("task tools and connections are under the step that led to them, in SQL and in show", async () => {
  assert.deepEqual(
    await project.sql(
      "SELECT t.step, tool, arguments, c.step AS later, host, allowed FROM task_tool_calls t, connections c",
    ),
    [{ step: 2, tool: "get_order", arguments: { id: 7 }, later: 3, host: "example.com", allowed: false }],
  );
  const { stdout } = await project.expect(0, "show", unit.slice(0, 6).toUpperCase());
  assert.match(
    stdout,
    /Step 1, side thread 1.*Step 2.*task tool get_order.*Step 3.*│ a\\u001b\[2J\n.*example\.com:443, refused/s,
  );
});

test("any names make one plain file name, and different names make different ones", async () => {
  const names = fc.array(
    fc.string({ unit: fc.constantFrom("a", "_", "/", ".", "-", "é", ":"), minLength: 1, maxLength: 3 }),
    { minLength: 2, maxLength: 2 },
  );
  const property = fc.property(
    fc.uniqueArray(names, { selector: JSON.stringify, minLength: 40, maxLength: 60 }),
    (all) => {
      const made = all.map((parts) => fileName(...parts));
      for (const name of made) assert.match(name, /^[\w@+-][\w.@+-]*$/);
      assert.equal(new Set(made).size, all.length);
    },
  );
  await fc.assert(property, {
    seed: 1,
    examples: [
      [
        [
          ["a_", "a"],
          ["a", "_a"],
        ],
      ],
    ],
  });
});
