import { writeFileSync } from "node:fs";
import type { Tags } from "../../src/catalog/yaml/fields.ts";
import type { Step, ToolCall, Usage } from "../../src/gateway/record/trajectory.ts";
import type { Attribution } from "../../src/grade/attribution/labels.ts";
import type { StopCause } from "../../src/grade/evidence.ts";
import { type PlanRecord, RECORD_FORMAT, type UnitKey } from "../../src/results/records.ts";
import { RunFolder } from "../../src/results/run-folder.ts";
import { toJson } from "../../src/support/atomic-file.ts";
import { digestOf } from "../../src/support/digest.ts";
import type { ErrorCause } from "../../src/support/errors.ts";

/** What happened to one attempt. With neither a score nor a fault it is left ungraded. */
export interface Outcome {
  score?: number;
  fault?: ErrorCause;
  gradeFault?: ErrorCause;
  stop?: StopCause;
  safetyViolation?: boolean;
  attribution?: Attribution;
  measures?: Record<string, number>;
  costUsd?: number | null;
  judgeCostUsd?: number;
  answer?: string;
  /** The other models' units show it, if they have no outcome. */
  anyModel?: true;
  /** One step each, followed by a closing step. */
  toolCalls?: Partial<ToolCall>[];
}

/** Names, or names with their tags. */
type Entries = string[] | Record<string, Tags>;

export interface SyntheticRun {
  run?: string;
  createdAt?: string;
  models?: Entries;
  harnesses?: Entries;
  tasks: Entries;
  repeats?: number;
  /** Changes the digests of the named models, harnesses and tasks. */
  edited?: string[];
  /** Undefined for a unit that never started. */
  outcome: (key: UnitKey) => Outcome | undefined;
}

export function numbered(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${prefix}${String(index).padStart(3, "0")}`);
}

/** Invented results, written as a real run writes them. A model whose name starts with "scripted" is scripted. */
export async function writeRun(resultsPath: string, spec: SyntheticRun): Promise<RunFolder> {
  const plan = planOf(spec);
  const folder = new RunFolder(resultsPath, plan.run);
  await folder.savePlan(plan);
  const queue = plan.units.values();
  const work = async () => {
    for (const key of queue) {
      const outcome = spec.outcome(key);
      if (outcome) await writeAttempt(folder, key, 1, outcome);
    }
  };
  await Promise.all(Array.from({ length: 16 }, work));
  return folder;
}

export function planOf({
  run = "first",
  repeats = 1,
  edited = [],
  ...spec
}: Omit<SyntheticRun, "outcome">): PlanRecord {
  const entriesOf = (entries: Entries) =>
    (Array.isArray(entries) ? entries.map((name) => [name, {}] as const) : Object.entries(entries)).map(
      ([name, tags]) => ({ name, tags, digest: digestOf([name, edited.includes(name)]) }),
    );
  const models = entriesOf(spec.models ?? ["m"]);
  const harnesses = entriesOf(spec.harnesses ?? ["h"]);
  const tasks = entriesOf(spec.tasks);
  const units: UnitKey[] = [];
  for (const { name: task } of tasks) {
    for (const { name: model } of models) {
      for (const { name: harness } of harnesses) {
        for (let repeat = 1; repeat <= repeats; repeat++) {
          units.push({ unit: digestOf([model, harness, task, repeat]), model, harness, task, repeat });
        }
      }
    }
  }
  return {
    format: RECORD_FORMAT,
    run,
    createdAt: spec.createdAt ?? new Date().toISOString(),
    models: models.map((model) => ({ ...model, scripted: model.name.startsWith("scripted"), settings: {} })),
    harnesses: harnesses.map((harness) => ({ ...harness, versions: {} })),
    tasks: tasks.map((task) => ({
      ...task,
      gradingDigest: digestOf(task.name),
      format: "matrix",
      source: `tasks/${task.name}/task.yaml`,
      prompt: `Do ${task.name}.`,
    })),
    units,
  };
}

export async function writeAttempt(folder: RunFolder, key: UnitKey, attempt: number, outcome: Outcome): Promise<void> {
  const { costUsd = 0.01, answer = "done", fault, stop } = outcome;
  const calls = (outcome.toolCalls ?? []).map(
    (call): ToolCall => ({ id: "c", name: "bash", kind: "shell", arguments: {}, result: "ok", failed: false, ...call }),
  );
  const steps = [...calls.map((call) => stepOf([call], "")), stepOf([], answer)];
  writeFileSync(folder.evidencePaths(key.unit, attempt).trajectory, toJson({ system: "", tools: ["bash"], steps }));
  const output = { text: "", bytes: 0, truncated: false };
  await folder.saveAttempt({
    format: RECORD_FORMAT,
    run: folder.run,
    ...key,
    attempt,
    startedAt: new Date().toISOString(),
    durationMs: 1200.4,
    fault: fault ? { cause: fault, message: `The ${fault} failed.` } : null,
    agent: {
      durationMs: 1000,
      exitCode: 0,
      stop: stop ? { cause: stop, message: `Stopped: ${stop}.` } : null,
      answer,
      stdout: output,
      stderr: output,
    },
    traffic: {
      requests: steps.length,
      replies: steps.length,
      steps: steps.length,
      toolCalls: calls.length,
      toolErrors: calls.some(({ failed }) => failed === null) ? null : calls.filter(({ failed }) => failed).length,
      usage: usageOf(steps.length, costUsd),
      retries: 0,
      waitedMs: 0,
      dropped: [],
    },
    provenance: {
      matrixVersion: "0.0.0",
      modelDigest: digestOf(key.model),
      harnessDigest: digestOf(key.harness),
      taskDigest: digestOf(key.task),
      image: { name: `matrix/${key.harness}`, id: `sha256:${digestOf(key.harness)}`, platform: "linux/amd64" },
      engine: "synthetic",
    },
    anyModel: outcome.anyModel,
  });
  if (outcome.score !== undefined || outcome.gradeFault) await writeGrade(folder, key, attempt, 1, outcome);
}

export function writeGrade(folder: RunFolder, key: UnitKey, attempt: number, grade: number, outcome: Outcome) {
  const { score = 0, safetyViolation = false, measures = {}, judgeCostUsd, gradeFault } = outcome;
  const category = safetyViolation ? "safety" : "correctness";
  return folder.saveGrade({
    format: RECORD_FORMAT,
    run: folder.run,
    unit: key.unit,
    attempt,
    grade,
    gradedAt: new Date().toISOString(),
    durationMs: 3,
    gradingDigest: digestOf(key.task),
    matrixVersion: "0.0.0",
    fault: gradeFault ? { cause: gradeFault, message: `The ${gradeFault} failed.` } : null,
    verdict: gradeFault
      ? null
      : {
          score,
          safetyViolation,
          measures,
          attribution: outcome.attribution,
          marks: [{ name: "out.txt", kind: "file", category, weight: 1, score, passed: score >= 0.8, detail: "" }],
          judgeUsage: judgeCostUsd === undefined ? null : usageOf(1, judgeCostUsd),
        },
  });
}

function stepOf(toolCalls: ToolCall[], text: string): Step {
  return { thread: 0, startMs: 0, durationMs: 10, prompt: "", text, reasoning: "", toolCalls, usage: usageOf(1, null) };
}

function usageOf(calls: number, costUsd: number | null): Usage {
  const unknown = { cacheReadTokens: null, cacheWriteTokens: null, reasoningTokens: null };
  return { inputTokens: 100 * calls, outputTokens: 10 * calls, costUsd, ...unknown };
}
