/** What one more unit costs, beside an empty container that runs the same Python. */
import { once } from "node:events";
import { createInterface } from "node:readline";
import { connectToDocker } from "../src/sandbox/docker/engine.ts";
import { openDocker } from "../src/sandbox/docker/open.ts";
import { Project } from "../tests/support/project.ts";
import { median } from "./support/measure.ts";
import {
  AGENT,
  AT_A_TIME,
  emptyContainers,
  matrixRun,
  msPerUnit,
  requireFullMarks,
  SMALL_HARNESS,
} from "./support/small-unit.ts";

const FEW = 16;
const MANY = 80;
const ROUNDS = 3;

const project = new Project({
  ...SMALL_HARNESS,
  "tasks/reply/task.yaml": { prompt: "Say hello.", checks: [{ file: "out.txt", contains: "reply: " }] },
});
const { docker, description } = await connectToDocker();
const image = await (await openDocker("bench")).images.sandboxImage(undefined);

function msPerContainer(NetworkDisabled: boolean): Promise<number> {
  const options = { Image: image.id, Cmd: ["python3", "-c", AGENT], NetworkDisabled };
  return msPerUnit((count) => emptyContainers(docker, options, count), MANY, FEW);
}

async function msToFirstContainer(): Promise<number> {
  const events = await docker.getEvents({ filters: { event: ["start"], label: ["matrix.owner"] } });
  const firstStart = once(createInterface({ input: events }), "line").then(() => performance.now());
  const commandAt = performance.now();
  await matrixRun(project, 1);
  events.destroy();
  return (await firstStart) - commandAt;
}

await matrixRun(project, 1);
const rounds = [];
for (let round = 0; round < ROUNDS; round++) {
  rounds.push({
    floor: await msPerContainer(false),
    matrix: await msPerUnit((count) => matrixRun(project, count), MANY, FEW),
    leanFloor: await msPerContainer(true),
    firstContainer: await msToFirstContainer(),
  });
}

await requireFullMarks(project);

console.log(`${description}, ${AT_A_TIME} at a time, with a scripted model; medians of ${ROUNDS} rounds`);
const row = (key: "floor" | "leanFloor" | "matrix") => ({
  "ms for one more": Math.round(median(rounds.map((round) => round[key]))),
  "matrix ÷ this": Number(median(rounds.map((round) => round.matrix / round[key])).toFixed(2)),
});
console.table({
  "matrix run": row("matrix"),
  "empty container": row("floor"),
  "the same, NetworkDisabled": row("leanFloor"),
});
console.log(
  `First container started ${Math.round(median(rounds.map((round) => round.firstContainer)))} ms after the command.`,
);
