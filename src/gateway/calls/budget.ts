import type { Budget } from "../../catalog/tasks/task.ts";
import type { Thread } from "../record/threads.ts";
import type { Usage } from "../record/trajectory.ts";
import { estimateTokens, priced, type Spent, totalUsage, UNKNOWN_TOKENS } from "../record/usage.ts";
import type { Answer, ModelCall } from "./model-call.ts";

/** What a unit has left of its budget. A call that starts within it is answered in full. */
export class UnitBudget {
  readonly #budget: Budget;
  #stepsWithTools = 0;
  #stepsWithout = 0;
  #tokens = 0;
  #costUsd = 0;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  /** The limit that forbids another call, in this thread if it would be a step. */
  reachedLimit(thread?: Thread): string | undefined {
    const { steps = Infinity, tokens = Infinity, costUsd = Infinity } = this.#budget;
    if (this.#stepsBefore(thread) >= steps) return `The budget of ${steps} steps is spent.`;
    if (this.#tokens >= tokens) return `The budget of ${tokens} tokens is spent.`;
    if (this.#costUsd >= costUsd) return `The budget of $${costUsd} is spent.`;
    return undefined;
  }

  warning(thread?: Thread): string | undefined {
    const { softSteps = Infinity, steps } = this.#budget;
    const used = this.#stepsBefore(thread);
    if (used < softSteps) return undefined;
    return `You have used ${used}${steps ? ` of your ${steps}` : ""} steps. Finish the task and give your final answer.`;
  }

  /** Counted when a call starts, so that parallel calls cannot overrun, and given back with -1 if it fails. */
  countStep(thread: Thread | undefined, change: 1 | -1): void {
    if (!thread || thread.housekeeping) return;
    if (thread.tools || thread.parent) this.#stepsWithTools += change;
    else this.#stepsWithout += change;
  }

  spend({ inputTokens, outputTokens, costUsd }: Usage): void {
    this.#tokens += (inputTokens ?? 0) + (outputTokens ?? 0);
    this.#costUsd += costUsd ?? 0;
  }

  /** Sub-agents take steps too. Titles and summaries do not, nor other tool-less calls of an agent that has tools. */
  #stepsBefore(thread?: Thread): number {
    if (!thread || thread.housekeeping) return -1;
    if (thread.tools || thread.parent) return this.#stepsWithTools;
    return this.#stepsWithTools > 0 ? -1 : this.#stepsWithout;
  }
}

export function spentOn(call: ModelCall, answer: Answer): Spent {
  const usage = totalUsage(usagesOf(call, answer));
  const estimatedUsd = answer.reply.parts.length > 0 || answer.reply.finish ? estimatedUsage(call, answer).costUsd : 0;
  return { usage, chargedUsd: Math.max(usage.costUsd ?? 0, estimatedUsd ?? 0) };
}

/** A whole reply without counts is unknown usage. A broken one adds only what the provider reported for it. */
export function usagesOf({ model }: ModelCall, { reply, failedTries, replayed }: Answer): Usage[] {
  if (replayed?.spent) return [replayed.spent.usage];
  return [...failedTries.map((failed) => failed.reply), reply]
    .filter(({ tokens, finish }) => tokens || finish)
    .map(({ tokens }) => priced(tokens ?? UNKNOWN_TOKENS, model));
}

/** Of the last try. Estimates stand in where the provider does not count, so that budgets still hold. */
export function estimatedUsage({ estimatedInput, model }: ModelCall, { reply, replayed }: Answer): Usage {
  const inputTokens = reply.tokens?.inputTokens ?? estimatedInput;
  const outputTokens = reply.tokens?.outputTokens ?? estimateTokens(reply.parts);
  const usage = priced({ ...UNKNOWN_TOKENS, ...reply.tokens, inputTokens, outputTokens }, model);
  // Another model, with other prices, may have taken over since.
  return replayed && replayed.model !== model.name
    ? { ...usage, costUsd: replayed.spent?.usage.costUsd ?? null }
    : usage;
}
