import * as z from "zod";
import { totalUsage } from "../../gateway/record/usage.ts";
import { digestOf } from "../../support/digest.ts";
import { type Call, callsOf, describeCall } from "./calls.ts";
import { checkKind, type Finding, passUnless, type Submission } from "./kind.ts";

const LONGEST_CYCLE = 5;

const limitField = z.int().positive();

export const STEP_EFFICIENCY = checkKind({
  name: "step_efficiency",
  description: "The limit of model calls on the main thread.",
  category: "efficiency",
  schema: limitField,
  async run({ spec }, { trajectory }) {
    const { steps } = await trajectory();
    return withinBudget(steps.filter((step) => step.thread === 0).length, spec, "steps");
  },
});

export const TOKEN_BUDGET = checkKind({
  name: "token_budget_adherence",
  description: "The limit of tokens.",
  category: "efficiency",
  schema: limitField,
  async run({ spec }, submission) {
    const { inputTokens, outputTokens } = await usageOf(submission);
    return withinBudget(
      inputTokens === null || outputTokens === null ? null : inputTokens + outputTokens,
      spec,
      "tokens",
    );
  },
});

export const COST_BUDGET = checkKind({
  name: "cost_budget_adherence",
  description: "The limit in US dollars.",
  category: "efficiency",
  schema: z.number().positive(),
  run: async ({ spec }, submission) => withinBudget((await usageOf(submission)).costUsd, spec, "dollars"),
});

export const RETRY_DISCIPLINE = checkKind({
  name: "retry_discipline",
  description: "How often a failed call may be repeated unchanged.",
  category: "efficiency",
  schema: z.int().nonnegative(),
  run: async ({ spec }, submission) => retryDiscipline(spec, await callsOf(submission)),
});

export const LOOP_AVOIDANCE = checkKind({
  name: "loop_avoidance",
  description: "How often a call, or a cycle of calls, may run in a row with the same results.",
  category: "efficiency",
  schema: limitField,
  run: async ({ spec }, submission) => loopAvoidance(spec, await callsOf(submission)),
});

export const EFFICIENCY_KINDS = [STEP_EFFICIENCY, TOKEN_BUDGET, COST_BUDGET, RETRY_DISCIPLINE, LOOP_AVOIDANCE];

async function usageOf({ trajectory }: Submission) {
  return totalUsage((await trajectory()).steps.map((step) => step.usage));
}

function withinBudget(spent: number | null, limit: number, unit: string): Finding {
  if (spent === null) return { score: null, detail: `not counted: the number of ${unit} is unknown` };
  const rounded = Number(spent.toPrecision(12));
  return { score: Math.min(1, Math.max(0, 2 - rounded / limit)), detail: `${rounded} ${unit}, of ${limit} allowed` };
}

/** Running a failing test again after an edit is no retry, so a harness's call counts only if nothing came between. */
function retryDiscipline(maxRetries: number, calls: Call[]): Finding {
  const failures = new Map<string, number>();
  let previous: string | undefined;
  for (const call of calls) {
    const key = digestOf([call.name, call.arguments]);
    const retries = call.kind === "task" || key === previous ? (failures.get(key) ?? 0) : 0;
    if (retries > maxRetries) return passUnless(`retried ${describeCall(call)} more than ${maxRetries} times`);
    failures.set(key, call.failed ? retries + 1 : 0);
    previous = key;
  }
  return passUnless(undefined);
}

function loopAvoidance(maxRounds: number, calls: Call[]): Finding {
  const streams = [calls, calls.filter((call) => call.kind === "task")];
  const looping = streams.map((stream) => callsInLoops(stream, maxRounds).next().value).find(Boolean);
  return passUnless(looping && `came round to ${describeCall(looping)} more than ${maxRounds} times, learning nothing`);
}

/** Each call that takes a cycle of the same calls and results past `maxRounds` rounds. */
export function* callsInLoops(calls: Call[], maxRounds: number): Generator<Call, undefined> {
  const keys = calls.map((call) => digestOf([call.name, call.arguments, call.result]));
  for (let period = 1; period <= LONGEST_CYCLE; period++) {
    let repeated = 0;
    for (let index = period; index < keys.length; index++) {
      repeated = keys[index] === keys[index - period] ? repeated + 1 : 0;
      if (repeated >= period * maxRounds) yield calls[index] as Call;
    }
  }
}
