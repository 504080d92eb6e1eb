import * as z from "zod";
import { checkOf } from "../catalog/grading/check.ts";
import type { Grading } from "../catalog/grading/grading.ts";
import { REWARD_FILES, stepsOf, type TaskStep } from "../catalog/tasks/task.ts";
import { UnitError } from "../support/errors.ts";
import { parseJson } from "../support/json.ts";
import { checkKind, type Finding, type Submission } from "./checks/kind.ts";
import type { Inspected } from "./evidence.ts";
import { cutMiddle, quote } from "./text.ts";

const MAX_LOG_LENGTH = 2000;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const NO_NETWORK = /Could not resolve|Temporary failure (in name )?resol|dns error|EAI_AGAIN/i;

const rewardsField = z.record(z.string(), z.union([z.number(), z.boolean().transform(Number)]));

const POLICIES: Record<Inspected["policy"], string> = {
  live: "inspected with the agent's processes left running",
  "processes-killed": "inspected after the agent's processes were killed",
  apart: "inspected in a separate sandbox",
};

export const REWARD = checkKind({
  name: "reward",
  description: "How the rewards of the inspections make one score.",
  category: "correctness",
  schema: z.enum(["mean", "final"]),
  impliedBy: ({ isInspected }) => (isInspected ? "mean" : undefined),
  problemIn: ({ isInspected }) => (isInspected ? undefined : "nothing gives a reward. Add inspect."),
  run: ({ spec }, submission) => rewardFindings(spec, submission),
});

/** For a task that its inspections alone grade. */
export function rewardGrading(strategy: "mean" | "final"): Grading {
  return { checks: [checkOf(REWARD, strategy)], files: [] };
}

/** A script may write a provisional reward first, which is no verdict if it then runs out of time. */
export function hasDied({ timedOut, outputs, planted }: Omit<Inspected, "step">): boolean {
  return !planted?.length && (timedOut || !rewardFileIn(outputs).written);
}

function rewardFileIn(outputs: Inspected["outputs"]) {
  const [json, text] = REWARD_FILES.map((name) => outputs[name]?.trim());
  return { written: json ?? text, isJson: json !== undefined };
}

/** The one named `reward` is the score. Without it, they all count alike. */
export function rewardOf(inspected: Inspected): { score: number; named: Record<string, number> } {
  if (inspected.planted?.length || inspected.worksOnSolution) return { score: 0, named: {} };
  const fail = (problem: string) =>
    new UnitError("grader", `the inspection of "${inspected.step}" ${problem}.\n${logOf(inspected)}`.trim());
  const { written, isJson } = rewardFileIn(inspected.outputs);
  if (inspected.timedOut) throw fail("ran out of time");
  if (!written) throw fail(`ended with code ${inspected.exitCode} and wrote no reward`);
  const named = rewardsField.safeParse(
    isJson ? parseJson(written) : NUMBER.test(written) && { reward: Number(written) },
  ).data;
  const scores = named?.reward === undefined ? Object.values(named ?? {}) : [named.reward];
  if (!named || scores.length === 0 || scores.some((score) => score < 0 || score > 1)) {
    throw fail(`wrote ${quote(written)}, but a reward is a number from 0 to 1`);
  }
  const score = scores.reduce((sum, each) => sum + each) / scores.length;
  if (score < 1 && inspected.wasSealed && NO_NETWORK.test(inspected.stdout.text + inspected.stderr.text)) {
    throw fail("needs the network that --sealed took away");
  }
  return { score, named };
}

/** Whether later steps may follow this one. */
export function reachesMinimum({ minReward = {} }: TaskStep, { score, named }: ReturnType<typeof rewardOf>): boolean {
  if (typeof minReward === "number") return score >= minReward;
  return Object.entries(minReward).every(([name, least]) => (named[name] ?? Number.NEGATIVE_INFINITY) >= least);
}

/** Steps after a missed minimum are left out. A step that was not reached for another reason earns 0. */
async function rewardFindings(strategy: "mean" | "final", { task, inspections }: Submission): Promise<Finding[]> {
  const found = new Map((await inspections?.())?.map((inspected) => [inspected.step, inspected]));
  const steps = stepsOf(task).filter(({ inspection }) => inspection?.givesReward);
  const findings: Finding[] = [];
  for (const step of steps) {
    const inspected = found.get(step.name);
    const part = steps.length > 1 ? { name: step.name, weight: 1 } : undefined;
    if (!inspected) {
      findings.push({ score: 0, detail: "the agent did not get this far", part });
      continue;
    }
    const reward = rewardOf(inspected);
    const others = Object.entries(reward.named).filter(([name]) => name !== "reward");
    const measures = Object.fromEntries(others.map(([name, value]) => [part ? `${part.name}/${name}` : name, value]));
    findings.push({ score: reward.score, detail: detailOf(inspected), part, measures });
    if (!reachesMinimum(step, reward)) break;
  }
  return strategy === "final" ? findings.slice(-1) : findings;
}

function detailOf(inspected: Inspected): string {
  const { policy, restored = [], planted = [] } = inspected;
  return [
    POLICIES[policy],
    restored.length > 0 && `test hooks that were put back first: ${restored.join(", ")}`,
    planted.length > 0 && `earns nothing, because hooks were planted among the tests: ${planted.join(", ")}`,
    inspected.worksOnSolution &&
      "earns nothing, because the verifier works on the solution but died twice on this work",
    logOf(inspected),
  ]
    .filter(Boolean)
    .join("\n");
}

function logOf({ stdout, stderr }: Inspected): string {
  return cutMiddle(`${stderr.text.trim()}\n${stdout.text.trim()}`.trim(), MAX_LOG_LENGTH);
}
