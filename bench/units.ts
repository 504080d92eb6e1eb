/** What one more unit costs, beside an empty container that runs the same Python. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import PQueue from "p-queue";
import { connectToDocker } from "../src/sandbox/docker/engine.ts";
import { openDocker } from "../src/sandbox/docker/open.ts";
import { Project } from "../tests/support/project.ts";
import { median, timed } from "./support/measure.ts";

const AT_A_TIME = 8;
const FEW = 16;
const MANY = 112;
const ROUNDS = 3;

/** Without an endpoint it skips the call and does the rest, so that the floor runs the same code. */
const AGENT = `
import json, os, urllib.request
reply = "done"
if "OPENAI_BASE_URL" in os.environ:
    body = {"model": "any", "messages": [{"role": "user", "content": open(os.environ["MATRIX_PROMPT_FILE"]).read()}]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(), {"Content-Type": "application/json"})
    reply = json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
open("out.txt", "w").write("reply: " + reply)
`;

const project = new Project({
  "harnesses/small/harness.yaml": { run: 'python3 "$MATRIX_HARNESS_DIR/agent.py"' },
  "harnesses/small/agent.py": AGENT,
  "tasks/reply/task.yaml": { prompt: "Say hello.", checks: [{ file: "out.txt", contains: "reply: " }] },
});
const { docker, description } = await connectToDocker();
const image = await (await openDocker("bench")).images.sandboxImage(undefined);

async function emptyContainers(count: number, NetworkDisabled: boolean): Promise<void> {
  const runOne = async () => {
    const options = {
      Image: image.id,
      Cmd: ["python3", "-c", AGENT],
      NetworkDisabled,
      HostConfig: { NetworkMode: "none" },
    };
    const container = await docker.createContainer(options);
    await container.start();
    const { StatusCode } = await container.wait();
    await container.remove({ v: true });
    if (StatusCode !== 0) throw new Error(`the floor's container ended with ${StatusCode}`);
  };
  await new PQueue({ concurrency: AT_A_TIME }).addAll(Array(count).fill(runOne));
}

function matrixRun(count: number) {
  return project.expect(0, "run", "--name", randomUUID(), "--repeats", `${count}`, "--concurrency", `${AT_A_TIME}`);
}

/** The difference between a long run and a short one, which leaves out start-up. */
async function msPerUnit(run: (count: number) => Promise<unknown>): Promise<number> {
  return ((await timed(() => run(MANY))) - (await timed(() => run(FEW)))) / (MANY - FEW);
}

async function msToFirstContainer(): Promise<number> {
  const events = await docker.getEvents({ filters: { event: ["start"], label: ["matrix.owner"] } });
  const firstStart = once(createInterface({ input: events }), "line").then(() => performance.now());
  const commandAt = performance.now();
  await matrixRun(1);
  events.destroy();
  return (await firstStart) - commandAt;
}

await matrixRun(1);
const rounds = [];
for (let round = 0; round < ROUNDS; round++) {
  rounds.push({
    floor: await msPerUnit((count) => emptyContainers(count, false)),
    matrix: await msPerUnit(matrixRun),
    leanFloor: await msPerUnit((count) => emptyContainers(count, true)),
    firstContainer: await msToFirstContainer(),
  });
}

const [{ lowest }] = await project.sql("SELECT min(score) AS lowest FROM units");
if (lowest !== 1) throw new Error("some units failed, so their times mean nothing");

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
