/**
 * Each shipped harness's time to its first request in a unit, beside its time when started again in the same container,
 * with whatever state and caches it has left. Name harnesses as arguments to measure only those.
 */
import { join } from "node:path";
import { loadHarnesses } from "../src/catalog/harnesses/find-harnesses.ts";
import { readModels } from "../src/catalog/models/model.ts";
import { findTasks } from "../src/catalog/tasks/find-tasks.ts";
import { Gateway, type GatewaySession } from "../src/gateway/gateway.ts";
import { makePlan, type Unit } from "../src/plan/plan.ts";
import { harnessCommand, stage } from "../src/run/attempt/staging.ts";
import { openDocker } from "../src/sandbox/docker/open.ts";
import { GATEWAY_PORT } from "../src/sandbox/layout.ts";
import { ContentStore } from "../src/support/content-store.ts";
import { assetPath } from "../src/support/paths.ts";
import { Project } from "../tests/support/project.ts";
import { median } from "./support/measure.ts";

const ROUNDS = 3;
const TARGET = 1.2;

const names = process.argv.slice(2);
const project = new Project({
  "tasks/reply/task.yaml": { prompt: "Say hello.", checks: [{ answer: { contains: "hello" } }] },
});
const models = readModels(join(project.path, "models.yaml"));
const { units } = makePlan({
  ...models,
  judges: [],
  harnesses: loadHarnesses(assetPath(), names.length > 0 ? names : ["*"]).filter(({ api }) => api !== "none"),
  tasks: await findTasks(join(project.path, "tasks")),
});
const backend = await openDocker("bench");
await using gateway = new Gateway(models.models);

async function startTwice(unit: Unit): Promise<{ inUnit: number; again: number }> {
  const { model, harness, task } = unit;
  const image = await backend.images.sandboxImage(undefined, harness);
  await using sandbox = await backend.start({ image, resources: task.environment.resources });
  let session: GatewaySession;
  await stage(sandbox, unit);
  await sandbox.listen(GATEWAY_PORT, (connection) => session.accept(connection));

  const msToFirstRequest = async () => {
    const paths = { exchangesPath: join(project.path, "exchanges"), content: new ContentStore(project.path) };
    session = gateway.open({ model, harness, task, seed: "", ...paths });
    const { stderr } = await sandbox.run(harnessCommand(unit, session.env));
    await sandbox.killProcesses();
    const step = (await session.close()).trajectory.steps.find(({ thread }) => thread === 0);
    if (!step) throw new Error(`${harness.name} never reached its model:\n${stderr.text}`);
    return step.startMs;
  };
  return { inUnit: await msToFirstRequest(), again: await msToFirstRequest() };
}

const rows: Record<string, object> = {};
for (const unit of units) {
  // Brings the image into the host's page cache, where it is for every unit of a run but the first.
  await startTwice(unit);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push(await startTwice(unit));
  const ratio = median(rounds.map(({ inUnit, again }) => inUnit / again));
  rows[unit.harness.name] = {
    "ms in a unit": median(rounds.map(({ inUnit }) => inUnit)),
    "ms again, warm": median(rounds.map(({ again }) => again)),
    ratio: Number(ratio.toFixed(2)),
    "within 20%": ratio <= TARGET,
  };
}
console.log(`${backend.description}, one at a time, with a scripted model; medians of ${ROUNDS} rounds`);
console.table(rows);
