import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";
import { nativeFormat } from "../../src/catalog/tasks/native.ts";
import type { Task } from "../../src/catalog/tasks/task.ts";
import type { Step, TaskToolCall, ToolKind, Trajectory } from "../../src/gateway/record/trajectory.ts";
import { UNKNOWN_TOKENS } from "../../src/gateway/record/usage.ts";
import type { Stop } from "../../src/grade/evidence.ts";
import { type GradingServices, gradeEvidence } from "../../src/grade/grade.ts";
import { TarSource } from "../../src/grade/workspace/tar-entries.ts";
import { Workspace } from "../../src/grade/workspace/workspace.ts";
import { type Files, Project } from "../support/project.ts";
import type { ProviderRequest } from "../support/provider.ts";

export const scratch = new Project();

/** Reads a task.yaml, given as its grading keys, with the files beside it. */
export function taskWith(grading: object | string, files: Files = {}): Task {
  const folder = `tasks/${randomUUID()}`;
  const definition = typeof grading === "string" ? `prompt: Do it.\n${grading}` : { prompt: "Do it.", ...grading };
  for (const [name, content] of Object.entries({ "task.yaml": definition, ...files })) {
    scratch.write({ [`${folder}/${name}`]: content });
  }
  const [task] = nativeFormat.read(join(scratch.path, folder), scratch.path) as [Task];
  return task;
}

export type Entry = string | Buffer | { type: "symlink" | "link" | "fifo" | "directory"; linkname?: string };
export type Entries = Record<string, Entry> | [string, Entry][];

export const linkTo = (linkname: string): Entry => ({ type: "symlink", linkname });

export async function archiveOf(entries: Entries): Promise<string> {
  const archive = pack();
  for (const [name, entry] of Array.isArray(entries) ? entries : Object.entries(entries)) {
    if (typeof entry === "string" || Buffer.isBuffer(entry)) archive.entry({ name }, entry);
    else archive.entry({ name, ...entry });
  }
  archive.finalize();
  const path = join(scratch.path, `${randomUUID()}.tar`);
  writeFileSync(path, await buffer(archive as AsyncIterable<Buffer>));
  return path;
}

export interface Work extends Partial<Trajectory> {
  files?: Entries;
  answer?: string;
  stop?: Stop;
}

export async function grade(
  task: Task,
  { files = {}, answer = "", stop, ...rest }: Work,
  services: Partial<GradingServices> = {},
) {
  const trajectory = async () => ({ system: "", tools: [], steps: [], ...rest });
  const archive = new TarSource(await archiveOf(files));
  return gradeEvidence(
    task,
    { openWorkspace: (path) => new Workspace(archive, path), answer, stop, trajectory },
    {
      startSandbox: () => Promise.reject(new Error("This test has no sandbox.")),
      judges: [],
      cachePath: join(scratch.path, randomUUID()),
      ...services,
    },
  );
}

export function step(fields: Partial<Step> = {}): Step {
  const usage = { ...UNKNOWN_TOKENS, costUsd: null };
  return { thread: 0, startMs: 0, durationMs: 1, prompt: "", text: "", reasoning: "", toolCalls: [], usage, ...fields };
}

export function harnessCall(kind: ToolKind, input: unknown, result = "", failed = false): Step {
  return step({ toolCalls: [{ id: "1", name: `my_${kind}`, kind, arguments: input, result, failed }] });
}

export const shell = (command: string, result = "", failed = false) =>
  harnessCall("shell", { command }, result, failed);

export function served(name: string, input: unknown = {}, fields: Partial<TaskToolCall> = {}): TaskToolCall {
  return { name, arguments: input, result: "", failed: false, forbidden: false, startMs: 0, ...fields };
}

/** What a stand-in judge replies to give these scores. */
export function verdictFor({ body }: ProviderRequest, ...scores: number[]): string {
  const seal = /"seal": "(\w+)"/.exec(String(body.messages[0]?.content))?.[1];
  return JSON.stringify({
    seal,
    grades: scores.map((score, index) => ({ criterion: index + 1, reason: "Seen.", score })),
  });
}
