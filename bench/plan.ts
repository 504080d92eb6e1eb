/** What a large plan costs before and after its units: 100,000 of them, or as many as an argument says. Nothing runs. */
import { statSync } from "node:fs";
import { join } from "node:path";
import { Project } from "../tests/support/project.ts";
import { numbered } from "../tests/support/synthetic-results.ts";
import { startMeasured, usageOf } from "./support/usage.ts";

const UNITS = Number(process.argv[2] ?? 100_000);
const [MODELS, HARNESSES, TASKS] = [10, 5, 1000];
const REPEATS = Math.ceil(UNITS / (MODELS * HARNESSES * TASKS));
/** So many that one shard is one unit, and its run is nearly all plan. */
const SHARDS = MODELS * HARNESSES * TASKS * REPEATS;

const project = new Project({
  "models.yaml": { models: Object.fromEntries(numbered("model", MODELS).map((name) => [name, { api: "scripted" }])) },
  ...Object.fromEntries(
    numbered("harness", HARNESSES).map((name) => [`harnesses/${name}/harness.yaml`, { run: "true", api: "none" }]),
  ),
  ...Object.fromEntries(
    numbered("task", TASKS).map((name) => [
      `tasks/${name}/task.yaml`,
      { prompt: "Work. ".repeat(200), checks: [{ file: "a" }] },
    ]),
  ),
});
const elsewhere = new Project();

async function report(label: string, where: Project, ...args: string[]): Promise<void> {
  const { cpuSeconds, peakMb } = await usageOf(startMeasured(where, ...args));
  console.log(`${label.padEnd(44)}${cpuSeconds.toFixed(1).padStart(7)} s CPU${peakMb.toFixed(0).padStart(7)} MB`);
}

console.log(`${SHARDS} units: ${MODELS} models × ${HARNESSES} harnesses × ${TASKS} tasks × ${REPEATS} repeats`);
const run = ["run", "--name", "large", "--repeats", `${REPEATS}`];
await report("plan and list every unit (--dry-run)", project, ...run, "--dry-run");
await report("plan, save, run one unit and publish", project, ...run, "--shard", `1/${SHARDS}`);
await report("resume, up to the first unit", project, ...run, "--dry-run");
await report("import and publish", elsewhere, "import", project.path);
const planMb = statSync(join(project.path, "results", "runs", "large", "plan.json")).size / 2 ** 20;
console.log(`${"plan.json".padEnd(57)}${planMb.toFixed(0).padStart(7)} MB`);
