import { assetPath } from "../../assets.ts";
import { findTasks } from "../../catalog/find-tasks.ts";
import type { Harness } from "../../catalog/harness.ts";
import { openTrial, type TrialOptions, type TrialResult } from "./trial.ts";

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
  using trial = await openTrial({ harnesses, tasks: await findTasks(assetPath("harnesses", ".check")) }, options);
  return await Promise.all(trial.results.map(reportOn));
}

async function reportOn({ unit, attempt, grades: [grade], evidence }: TrialResult): Promise<HarnessReport> {
  const trajectory = await evidence?.trajectory();
  const marks = grade?.verdict?.marks ?? [];
  const passed = (name: string) => marks.some((mark) => mark.name === name && mark.passed);
  const stop = attempt?.fault ? null : attempt?.agent?.stop;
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
      stop && `${stop.message}\n${attempt?.agent?.stderr.text.slice(-1500)}`,
      ...marks.filter((mark) => !mark.passed).map(({ name, detail }) => `${name}: ${detail}`),
    ].filter((problem) => typeof problem === "string"),
  };
}
