import assert from "node:assert/strict";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type Docker from "dockerode";
import { RunFolder } from "../../../src/results/run-folder.ts";
import { lockRun } from "../../../src/results/run-lock.ts";
import { isSharedVolume } from "../../../src/sandbox/docker/container-options.ts";
import { digestOf } from "../../../src/support/digest.ts";
import { tasks } from "../../support/agents.ts";
import { containersOf } from "../../support/containers.ts";
import { Project } from "../../support/project.ts";
import type { ProviderRequest } from "../../support/provider.ts";

export const RUN = "faulted";

/** Every call costs a dollar. */
export const PRICED = { price: { input: 1, output: 0 } };

/** Asks twice, once streamed. Like many real agents, it exits with 0 whatever became of its calls. */
const AGENT = `
ask() {
  for try in $(seq "$TRIES"); do
    curl -sS "$OPENAI_BASE_URL/chat/completions" > "$1.txt" \\
      -d '{"stream": '$2', "messages": [{"role": "user", "content": "'"$NAME $(cat "$MATRIX_PROMPT_FILE") $1"'"}]}'
    grep -q '"finish_reason":"stop"' "$1.txt" && break
  done
}
ask first true
ask second false
head -c "$BALLAST" /dev/zero > ballast || rm first.txt second.txt
exit 0`;

export interface Workload {
  models: Record<string, object>;
  harnesses?: number;
  tasks: number;
  /** How often the agent asks for each reply before it goes on without. */
  tries?: number;
  /** What the agent must be able to write to its workspace, or it loses its points. */
  ballastBytes?: number;
  image?: string;
  timeout?: number;
}

export const numbered = (stem: string, count: number) => Array.from({ length: count }, (_, index) => stem + index);

/** A project whose scores hang on every reply of its models. Its commands have a temporary folder of their own. */
export function projectOf({
  models,
  harnesses = 1,
  tries = 1,
  ballastBytes = 0,
  image,
  timeout,
  ...size
}: Workload): Project {
  const checks = ["first.txt", "second.txt"].map((file) => ({ file, contains: "ripe" }));
  const harnessOf = (NAME: string) => ({ run: AGENT, env: { NAME, TRIES: `${tries}`, BALLAST: `${ballastBytes}` } });
  const project = new Project({
    "models.yaml": { models },
    ...Object.fromEntries(numbered("h", harnesses).map((name) => [`harnesses/${name}/harness.yaml`, harnessOf(name)])),
    ...tasks(Object.fromEntries(numbered("t", size.tasks).map((id) => [id, { prompt: id, checks, image, timeout }]))),
  });
  project.env.TMPDIR = join(project.path, "tmp");
  mkdirSync(project.env.TMPDIR);
  return project;
}

export function callOf({ body }: ProviderRequest) {
  const [harness, task, turn] = String(body.messages[0]?.content).split(" ");
  return { unit: `${body.model} ${harness} ${task}`, task, turn };
}

function isRipe(unit: string, turn: string): boolean {
  return digestOf([unit, turn]) < "c";
}

/** What a sound provider replies: the same to the same call, and right three times in four. */
export function soundReply(request: ProviderRequest, padding = "") {
  const { unit, turn } = callOf(request);
  return { text: `${isRipe(unit, turn) ? "ripe" : "sour"}${padding}`, usage: { input: 1e6, output: 0 } };
}

/** Every unit that has a score has the one that sound replies earn, and this many have one. */
export async function assertSoundScores(project: Project, count?: number, run = RUN): Promise<void> {
  const rows = await project.sql(
    `SELECT concat_ws(' ', model, harness, task) AS unit, score, cause FROM units WHERE run = '${run}' AND status = 'scored'`,
  );
  const earned = (unit: string) => (Number(isRipe(unit, "first")) + Number(isRipe(unit, "second"))) / 2;
  assert.deepEqual(
    rows,
    rows.map(({ unit }) => ({ unit, score: earned(String(unit)), cause: null })),
  );
  if (count !== undefined) assert.equal(rows.length, count);
}

/** The causes of the units in error, without repeats. */
export async function causesOfErrors(project: Project): Promise<unknown[]> {
  const rows = await project.sql("SELECT DISTINCT cause FROM units WHERE status = 'error' ORDER BY 1");
  return rows.map(({ cause }) => cause);
}

/** With an engine of the test's own, nothing but the guest's volume and the project's claim may be left in it. */
export async function assertNothingLeft(project: Project, ownEngine?: Docker): Promise<void> {
  assert.deepEqual(await (ownEngine?.listContainers({ all: true }) ?? containersOf(project, RUN)), []);
  const volumes = (await ownEngine?.listVolumes())?.Volumes ?? [];
  assert.deepEqual(
    volumes.filter(({ Name }) => !isSharedVolume(Name) && !Name.startsWith("matrix-claim-")),
    [],
  );
  const files = readdirSync(project.path, { recursive: true, encoding: "utf8" });
  assert.deepEqual(
    files.filter((file) => /^tmp\/|\.(tmp|wal|lock)$/.test(file)),
    [],
  );
  const snapshots = files.filter((file) => /\/snapshots\/[^/]+$/.test(file));
  assert.deepEqual(
    snapshots.filter((snapshot) => !files.includes(`${snapshot}/manifest.json`)),
    [],
  );
  using _lock = await lockRun(folderOf(project));
}

export function folderOf(project: Project): RunFolder {
  return new RunFolder(join(project.path, "results"), RUN);
}

export function gradedCount(project: Project): number {
  return folderOf(project)
    .listRecords()
    .filter(({ grade }) => grade > 0).length;
}
