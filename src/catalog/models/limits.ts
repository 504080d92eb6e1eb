import type { Model } from "./model.ts";

export type ModelLimits = Pick<Model, "context_window" | "max_output_tokens">;

/** What every harness is told. */
export function limitsOf({ context_window, max_output_tokens }: Model): ModelLimits {
  return { context_window, max_output_tokens };
}
