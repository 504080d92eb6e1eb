/** How many units a second `matrix regrade` grades with declarative checks, as a whole process. */
import { copyFileSync } from "node:fs";
import { unitId } from "../src/plan/plan.ts";
import { RunFolder } from "../src/results/run-folder.ts";
import { assetPath } from "../src/support/paths.ts";
import { Project } from "../tests/support/project.ts";
import { timed } from "./support/measure.ts";

const UNITS = 4050;

const project = new Project();
await project.expect(
  0,
  "run",
  "--harnesses",
  "oracle",
  "--tasks",
  assetPath("tasks"),
  "--where",
  "suite=quick",
  "--name",
  "r",
);

// Real attempts, copied as further repeats, since running thousands of agents would measure something else.
const folder = new RunFolder(`${project.path}/results`, "r");
const plan = folder.readPlan();
const originals = [...plan.units];
while (plan.units.length < UNITS) {
  const original = originals[plan.units.length % originals.length];
  const repeat = plan.units.length;
  const key = { ...original, repeat, unit: unitId(original.model, original.harness, original.task, repeat) };
  const [from, to] = [original, key].map(({ unit }) => folder.evidencePaths(unit, 1));
  for (const part of ["workspace", "trajectory"] as const) copyFileSync(from[part], to[part]);
  await folder.saveAttempt({ ...folder.readAttempt(original.unit, 1), ...key });
  plan.units.push(key);
}
await folder.savePlan(plan);

const ms = await timed(() => project.expect(0, "regrade"));
const [{ passed }] = await project.sql("SELECT count(*) AS passed FROM units WHERE score = 1");
if (passed !== UNITS) throw new Error(`only ${passed} units passed, so the time means nothing`);
console.log(`Regraded ${UNITS} units of bundled tasks at ${Math.round(UNITS / (ms / 1000))} a second.`);
