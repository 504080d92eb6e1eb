/**
 * The CPU time of commands on one run beside many earlier runs, as a multiple of the same beside one. Samples alternate, so
 * that a busy machine slows both alike. HISTORY_RUNS=1000 takes that many runs of the first shape instead.
 */
import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { publishResults } from "../src/results/publish.ts";
import { FINISH, promptRunner, tasks } from "../tests/support/agents.ts";
import { Project } from "../tests/support/project.ts";
import { numbered, writeRun } from "../tests/support/synthetic-results.ts";
import { median } from "./support/measure.ts";
import { startMeasured, usageOf } from "./support/usage.ts";

const SAMPLES = 3;
const { HISTORY_RUNS } = process.env;
const SHAPES = HISTORY_RUNS
  ? [{ runs: Number(HISTORY_RUNS), units: 40, steps: 50 }]
  : [
      { runs: 100, units: 40, steps: 50 },
      { runs: 12, units: 400, steps: 15 },
      { runs: 150, units: 3, steps: 8 },
    ];

async function projectBeside({ runs, units, steps }: (typeof SHAPES)[number]): Promise<Project> {
  const project = new Project({ ...promptRunner(), ...tasks({ t: FINISH }) });
  const results = join(project.path, "results");
  const callOf = () => ({
    arguments: { command: `cat ${randomBytes(12).toString("hex")}` },
    result: randomBytes(150).toString("hex"),
  });
  for (const run of numbered("earlier", runs)) {
    const outcome = () => ({ score: 1, toolCalls: Array.from({ length: steps - 1 }, callOf) });
    await writeRun(results, { run, tasks: numbered("task", units), outcome });
  }
  await publishResults(results);
  await project.expect(0, "run", "--name", "first");
  return project;
}

const COMMANDS: Record<string, (project: Project, sample: number) => string[]> = {
  run: (_, sample) => ["run", "--name", `new${sample}`],
  "run, nothing to do": () => ["run", "--name", "first"],
  regrade(project, sample) {
    project.write(
      tasks({ t: { prompt: FINISH, checks: [{ file: "out.txt", contains: "done", name: `v${sample}` }] } }),
    );
    return ["regrade"];
  },
  slice: () => ["slice", "--where", "run=first"],
  show: () => ["show", "--where", "run=first"],
  sql: () => ["sql", "SELECT score, (SELECT count(*) FROM steps WHERE run = 'first') FROM units WHERE run = 'first'"],
};

const table: Record<string, object> = {};
for (const shape of SHAPES) {
  const projects = [await projectBeside({ ...shape, runs: 1 }), await projectBeside(shape)] as const;
  const row: Record<string, number> = {};
  for (const [name, argsOf] of Object.entries(COMMANDS)) {
    const ratios: number[] = [];
    for (let sample = 0; sample < SAMPLES; sample++) {
      const cpuIn = async (project: Project) =>
        (await usageOf(startMeasured(project, ...argsOf(project, sample)))).cpuSeconds;
      ratios.push((await cpuIn(projects[1])) / (await cpuIn(projects[0])));
    }
    row[name] = Number(median(ratios).toFixed(2));
  }
  row["matrix.duckdb MB"] = Math.round(statSync(join(projects[1].path, "results/matrix.duckdb")).size / 1e6);
  table[`${shape.runs} runs of ${shape.units} units × ${shape.steps} steps`] = row;
}
console.log(`CPU time beside these runs ÷ beside one of them; medians of ${SAMPLES} samples`);
console.table(table);
