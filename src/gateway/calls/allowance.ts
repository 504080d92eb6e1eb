import type { Budget } from "../../catalog/tasks/task.ts";
import type { Thread } from "../record/threads.ts";
import type { Usage } from "../record/trajectory.ts";
import { CallFailure } from "./call-failure.ts";
import type { ModelCall } from "./model-call.ts";

/** Until a provider has counted, the estimate is lowered, so that only a clear overflow is refused. */
const LOWEST_TOKEN_RATIO = 0.8;
const HIGHEST_TOKEN_RATIO = 2;

/** What a unit has left of its budget. A call that starts within it is answered in full. */
export class Allowance {
  readonly #budget: Budget;
  #stepsWithTools = 0;
  #stepsWithout = 0;
  #tokens = 0;
  #costUsd = 0;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  /** The limit that forbids another call, in this thread if it would be a step. */
  spent(thread?: Thread): string | undefined {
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

/** Holds a model to its entry's `context_window`, which may be smaller than the provider's own. */
export class ContextWindow {
  #tokenRatio = LOWEST_TOKEN_RATIO;

  check({ model: { context_window: limit }, estimatedInput }: ModelCall): void {
    const tokens = Math.round(estimatedInput * this.#tokenRatio);
    if (!limit || tokens <= limit) return;
    // Harnesses decide to compact by matching the wording of OpenAI or of Anthropic.
    const message = `prompt is too long: ${tokens} tokens > ${limit} maximum. This model's maximum context length is ${limit} tokens.`;
    throw new CallFailure("overflow", 400, message);
  }

  learn({ reply, estimatedInput }: ModelCall): void {
    const counted = reply.tokens?.inputTokens;
    // In a short request, the chat template's own tokens would skew the ratio.
    if (!counted || estimatedInput < 1000) return;
    this.#tokenRatio = Math.min(HIGHEST_TOKEN_RATIO, Math.max(LOWEST_TOKEN_RATIO, counted / estimatedInput));
  }
}
