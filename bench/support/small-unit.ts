import { randomUUID } from "node:crypto";
import type Docker from "dockerode";
import PQueue from "p-queue";
import type { Project } from "../../tests/support/project.ts";
import { timed } from "./measure.ts";

export const AT_A_TIME = 8;

/** Without an endpoint it skips the call and does the rest, so that the floor runs the same code. */
export const AGENT = `
import json, os, urllib.request
reply = "done"
if "OPENAI_BASE_URL" in os.environ:
    body = {"model": "any", "messages": [{"role": "user", "content": open(os.environ["MATRIX_PROMPT_FILE"]).read()}]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(), {"Content-Type": "application/json"})
    reply = json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
open("out.txt", "w").write("reply: " + reply)
`;

export const SMALL_HARNESS = {
  "harnesses/small/harness.yaml": { run: 'python3 "$MATRIX_HARNESS_DIR/agent.py"' },
  "harnesses/small/agent.py": AGENT,
};

/** Containers with no network and nothing of ours, each of which must end with 0. */
export async function emptyContainers(docker: Docker, options: Docker.ContainerCreateOptions, count: number) {
  const runOne = async () => {
    const container = await docker.createContainer({ ...options, HostConfig: { NetworkMode: "none" } });
    await container.start();
    const { StatusCode } = await container.wait();
    await container.remove({ v: true });
    if (StatusCode !== 0) throw new Error(`the floor's container ended with ${StatusCode}`);
  };
  await new PQueue({ concurrency: AT_A_TIME }).addAll(Array(count).fill(runOne));
}

export function matrixRun(project: Project, count: number) {
  return project.expect(0, "run", "--name", randomUUID(), "--repeats", `${count}`, "--concurrency", `${AT_A_TIME}`);
}

/** The difference between a long run and a short one, which leaves out start-up. */
export async function msPerUnit(run: (count: number) => Promise<unknown>, many: number, few: number): Promise<number> {
  return ((await timed(() => run(many))) - (await timed(() => run(few)))) / (many - few);
}

export async function requireFullMarks(project: Project): Promise<void> {
  const [{ lowest }] = await project.sql("SELECT min(score) AS lowest FROM units");
  if (lowest !== 1) throw new Error("some units failed, so their times mean nothing");
}
