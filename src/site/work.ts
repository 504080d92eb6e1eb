import type { Scrub } from "../gateway/providers/secrets.ts";
import { stepAt, type ToolCall, type Trajectory } from "../gateway/record/trajectory.ts";
import { argumentsText, cutMiddle, decodeText } from "../grade/text.ts";
import { isByProduct } from "../grade/workspace/by-products.ts";
import type { StoredFile, Workspace } from "../grade/workspace/workspace.ts";
import type { AgentOutcome } from "../results/records.ts";
import { keptOf, type StoredUnit, workspaceOf } from "../results/stored-unit.ts";
import type { ShownCall, ShownWork, TextName } from "./data.ts";
import type { Publisher } from "./publisher.ts";

const MAX_STEPS = 400;
const MAX_FILES = 100;
const MAX_FILE_BYTES = 64_000;

/** Read past the part of a file that is shown, so that a key across the cut is still recognised. */
const OVERLAP_BYTES = 4096;

export function workOf(
  unit: StoredUnit,
  agent: AgentOutcome | undefined,
  trajectory: Trajectory | undefined,
  publisher: Publisher,
): ShownWork {
  const { clean } = publisher;
  return {
    answer: clean(agent?.answer ?? ""),
    stopped: clean(agent?.stop?.message ?? ""),
    stderr: clean(agent?.stderr.text ?? ""),
    trajectory: trajectory ? publishTrajectory(trajectory, unit.attribution?.step, publisher) : null,
    workspace: publishWorkspace(unit, publisher),
  };
}

/** Of a very long one: its start, its end and the step that shows the failure. */
function publishTrajectory(
  { system, steps, taskToolCalls = [], connections = [] }: Trajectory,
  failedStep: number | null | undefined,
  { clean, redact, store }: Publisher,
): ShownWork["trajectory"] {
  const isNearAnEnd = (_: unknown, index: number, { length }: unknown[]) =>
    index < MAX_STEPS / 2 || index >= length - MAX_STEPS / 2;
  const hosts = new Set(connections.map(({ host, port, allowed }) => `${host}:${port}${allowed ? "" : " (refused)"}`));
  return {
    system: system ? store(cutMiddle(redact(system), MAX_FILE_BYTES)) : null,
    stepCount: steps.length,
    steps: [...steps.entries()]
      .filter((entry, index, all) => isNearAnEnd(entry, index, all) || index + 1 === failedStep)
      .map(([index, step]) => ({
        number: index + 1,
        thread: step.thread,
        startMs: Math.round(step.startMs),
        prompt: clean(step.prompt),
        reasoning: clean(step.reasoning),
        text: clean(step.text),
        calls: step.toolCalls.map((call) => callOf(call, clean)),
      })),
    served: taskToolCalls
      .filter(isNearAnEnd)
      .map((call) => ({ ...callOf(call, clean), forbidden: call.forbidden, step: stepAt(steps, call.startMs) })),
    hosts: clean([...hosts].join("\n")),
  };
}

function callOf(call: Omit<ToolCall, "id" | "kind">, clean: Scrub): ShownCall {
  return {
    name: clean(call.name),
    arguments: clean(argumentsText(call.arguments)),
    result: call.result === null ? null : clean(call.result),
    failed: call.failed,
  };
}

/** The newest files come first, which puts what the agent wrote above what it was given. */
function publishWorkspace(unit: StoredUnit, publisher: Publisher): ShownWork["workspace"] {
  using workspace = workspaceOf(unit);
  if (!workspace) return null;
  const files = [...workspace.walk()]
    .flatMap(([path, item]) => (item.type === "file" && !isByProduct(path) ? { path, item } : []))
    .sort((a, b) => b.item.mtime - a.item.mtime || (a.path < b.path ? -1 : 1));
  return {
    fileCount: files.length,
    kept: keptOf(unit),
    files: files.slice(0, MAX_FILES).map(({ path, item }) => ({
      path: publisher.clean(path),
      size: item.size,
      text: fileText(workspace, item, publisher),
    })),
  };
}

function fileText(workspace: Workspace, file: StoredFile, { redact, store }: Publisher): TextName | null {
  const text = decodeText(workspace.read(file, 0, MAX_FILE_BYTES + OVERLAP_BYTES));
  if (text.includes("\0")) return null;
  if (file.size <= MAX_FILE_BYTES + OVERLAP_BYTES) return store(redact(text));
  return store(`${redact(text).slice(0, -OVERLAP_BYTES).toWellFormed()}\n[… the rest is cut]`);
}
