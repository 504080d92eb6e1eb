import type { Harness } from "../catalog/harnesses/harness.ts";
import type { ModelCatalog } from "../catalog/models/model.ts";
import { findTasks } from "../catalog/tasks/find-tasks.ts";
import { assetPath } from "../support/paths.ts";
import type { RunEvent } from "./services.ts";
import { openTrial, type TrialOptions, type TrialResult } from "./trial.ts";

const taskNamed = (id: string) => findTasks(assetPath("harnesses", ".check", id));

export interface HarnessReport {
  harness: string;
  /** Each ability in the order in which it is needed. */
  abilities: Record<"builds" | "reaches" | "calls" | "writes" | "answers" | "isolated", boolean>;
  /** From the harness's command to the first call of its main thread. */
  startUpMs: number | null;
  tools: string[];
  systemPromptCharacters: number;
  problems: string[];
}

/** Has the scripted model do one small task through each harness. */
export async function checkHarnesses(harnesses: Harness[], options: TrialOptions): Promise<HarnessReport[]> {
  using trial = await openTrial({ harnesses, tasks: await taskNamed("probe") }, options);
  return await Promise.all(trial.results.map(reportOn));
}

async function reportOn({ unit, attempt, grades: [grade], evidence }: TrialResult): Promise<HarnessReport> {
  const trajectory = await evidence?.trajectory();
  const marks = grade?.verdict?.marks ?? [];
  const passed = (name: string) => marks.some((mark) => mark.name === name && mark.passed);
  return {
    harness: unit.harness.name,
    abilities: {
      builds: Boolean(attempt?.provenance.image),
      reaches: Boolean(attempt?.traffic.replies),
      calls: Boolean(attempt?.traffic.toolCalls),
      writes: passed("writes"),
      answers: passed("answers"),
      isolated: passed("isolated"),
    },
    startUpMs: trajectory?.steps.find((step) => step.thread === 0)?.startMs ?? null,
    tools: trajectory?.tools ?? [],
    systemPromptCharacters: trajectory?.system.length ?? 0,
    problems: [
      attempt?.fault?.message,
      grade?.fault?.message,
      describeStop(attempt),
      ...marks.filter((mark) => !mark.passed).map(({ name, detail }) => `${name}: ${detail}`),
    ].filter((problem) => typeof problem === "string"),
  };
}

export interface PairReport {
  model: string;
  harness: string;
  /** Whether the model did the task, which a weak one may not do though the pair works. */
  solved: boolean;
  steps: number;
  toolCalls: number;
  /** Null if unknown. */
  inputTokens: number | null;
  outputTokens: number | null;
  costUsd: number | null;
  /** What the gateway removed, or could not carry between protocols. */
  dropped: string[];
  /** Why the pair does not work, and what to do. */
  problem: string | undefined;
}

/** Has each of the catalog's models do a task of three steps through each harness. The task's budget bounds the cost. */
export async function checkPairs(
  harnesses: Harness[],
  catalog: ModelCatalog,
  options: TrialOptions,
): Promise<PairReport[]> {
  // The report says which pairs were not tried.
  const onEvent = (event: RunEvent) => event.type !== "held" && options.onEvent(event);
  using trial = await openTrial({ harnesses, catalog, tasks: await taskNamed("relay") }, { ...options, onEvent });
  return trial.results.map((result) => {
    const { unit, attempt, grades } = result;
    const { requests = 0, steps = 0, toolCalls = 0, dropped = [], usage } = attempt?.traffic ?? {};
    const { inputTokens = 0, outputTokens = 0, costUsd = 0 } = (requests > 0 && usage) || {};
    return {
      ...{ model: unit.model.name, harness: unit.harness.name, solved: grades[0]?.verdict?.score === 1 },
      ...{ steps, toolCalls, inputTokens, outputTokens, costUsd, dropped, problem: problemOf(result) },
    };
  });
}

function problemOf({ attempt, grades: [grade] }: TrialResult): string | undefined {
  if (!attempt) return "It was not tried, because the same fault had stopped the pairs before it.";
  const { agent, traffic } = attempt;
  const fault = attempt.fault ?? grade?.fault;
  if (fault) return fault.message;
  if (agent?.stop && agent.stop.cause !== "budget") return `The harness did not finish: ${describeStop(attempt)}`;
  // A harness that reads commands from the model's text makes no tool calls.
  const ranCommand = grade?.verdict?.marks.some(({ name, passed }) => name === "starts" && passed);
  if (!ranCommand && traffic.toolCalls === 0) {
    return (
      "The model called no tool. Check that it can, and that its server has tool calls turned on, " +
      `or try a stronger model. It said: ${JSON.stringify(agent?.answer.trim().slice(0, 300))}`
    );
  }
  if (traffic.steps > 1) return undefined;
  return "The harness never sent the model its tool's result. Run `matrix harness check` without --models to test the harness alone.";
}

function describeStop(attempt: TrialResult["attempt"]): string | undefined {
  const agent = attempt?.fault ? null : attempt?.agent;
  return agent?.stop ? `${agent.stop.message}\n${agent.stderr.text.slice(-1500)}`.trim() : undefined;
}
