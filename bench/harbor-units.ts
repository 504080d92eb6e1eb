/** What one more unit of a Harbor task costs, beside an empty container that runs the same agent and verifier. */

import { inlineFile } from "../src/catalog/files/files.ts";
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

const FEW = 8;
const MANY = 32;
const ROUNDS = 3;

const TEST = "#!/bin/bash\nif grep -q 'reply: ' out.txt; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n";
const BY_HAND =
  'mkdir -p /logs/verifier && python3 -c "$0" && bash -c "$1" && read score < /logs/verifier/reward.txt && [ $score = 1 ]';

/** What each Dockerfile adds to the default image. The workspace is saved, and searched for test hooks. */
const SHAPES = {
  "an empty workspace": "WORKDIR /app",
  "1,000 files in the workspace":
    "WORKDIR /app\nRUN for n in $(seq 100); do mkdir $n && seq $n $((n + 9999)) | split -l 1000 - $n/; done",
  "no WORKDIR, so the whole image": "WORKDIR /",
};

const { docker, description } = await connectToDocker();
const { images } = await openDocker("bench");
const base = await images.sandboxImage(undefined);

const rows: Record<string, object> = {};
for (const [shape, lines] of Object.entries(SHAPES)) {
  const dockerfile = `FROM ${base.name}\n${lines}\n`;
  const project = new Project({
    ...SMALL_HARNESS,
    "tasks/reply/task.toml": "[environment]\nallow_internet = false\n",
    "tasks/reply/instruction.md": "Say hello.",
    "tasks/reply/environment/Dockerfile": dockerfile,
    "tasks/reply/tests/test.sh": TEST,
  });
  await matrixRun(project, 1);
  const image = await images.sandboxImage({ context: [inlineFile("Dockerfile", dockerfile)] });
  const floor = { Image: image.id, Cmd: ["sh", "-c", BY_HAND, AGENT, TEST], NetworkDisabled: true };

  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push({
      matrix: await msPerUnit((count) => matrixRun(project, count), MANY, FEW),
      floor: await msPerUnit((count) => emptyContainers(docker, floor, count), MANY, FEW),
    });
  }
  await requireFullMarks(project);
  rows[shape] = {
    "ms for one more unit": Math.round(median(rounds.map(({ matrix }) => matrix))),
    "an empty container": Math.round(median(rounds.map(({ floor }) => floor))),
    ratio: Number(median(rounds.map(({ matrix, floor }) => matrix / floor)).toFixed(2)),
  };
}

console.log(`${description}, ${AT_A_TIME} at a time, with a scripted model; medians of ${ROUNDS} rounds`);
console.table(rows);
