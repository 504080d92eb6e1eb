import type { Facts } from "./facts.ts";

export interface ModelLimits {
  context_window?: number;
  max_output_tokens?: number;
}

/** A model, as far as its limits go. */
export interface Limited extends ModelLimits {
  facts?: Facts;
}

/** What every harness is told. The gateway enforces only those that the entry itself sets. */
export function limitsOf({ context_window, max_output_tokens, facts = {} }: Limited): ModelLimits {
  const window = context_window ?? facts.context_window;
  // Harnesses ask for as long a reply as they are told of, and providers refuse a prompt that leaves no room for it.
  const leavesRoom = (facts.max_output_tokens ?? 0) * 2 <= (window ?? Infinity);
  return {
    context_window: window,
    max_output_tokens: max_output_tokens ?? (leavesRoom ? facts.max_output_tokens : undefined),
  };
}
