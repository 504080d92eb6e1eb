import type { Harness } from "../catalog/harnesses/harness.ts";
import type { Model } from "../catalog/models/model.ts";
import type { Task } from "../catalog/tasks/task.ts";
import type { NetworkRules } from "../plan/grants.ts";
import type { ContentStore } from "../support/content-store.ts";
import type { AgentClock } from "./calls/agent-clock.ts";
import type { FailedCall } from "./calls/provider-watch.ts";
import type { RecordedCalls } from "./record/recorder.ts";
import type { ReplayOrder, ReplayOutcome } from "./replay/order.ts";

export interface PaidCall {
  model: Model;
  /** A `verifier` calls the judge from a sandbox. A `grade` is all the judging of saved evidence. */
  purpose: "agent" | "verifier" | "grade";
  estimatedInput?: number;
  signal: AbortSignal;
  /** Stands still while the call waits for money. */
  clock?: AgentClock;
}

/** One unit's way to the money of a run that has a limit. */
export interface Account {
  /** Runs `send` once the run can afford it. If it cannot, the unit is stopped, and this throws when the call is hung up. */
  pay<Result>(call: PaidCall, send: () => Promise<Result>, costOf: (result: Result) => number): Promise<Result>;
  /** For what follows from a call that was afforded, such as a probe. */
  spend(usd: number): void;
}

export const NO_LIMIT: Account = { pay: (_call, send) => send(), spend() {} };

export interface GatewayUnit {
  model: Model;
  task: Task;
  harness: Harness;
  /** Decides a scripted model's mistakes. Made from the task and repeat alone, so that harnesses face the same ones. */
  seed: string;
  exchangesPath: string;
  /** Where the images of its requests are kept. */
  content: ContentStore;
  /** Without the public internet, the provider's own search is removed too. */
  network?: NetworkRules;
  /** The host's variables that the user granted, by their names in the sandbox. */
  hostEnv?: Record<string, string>;
  runBudget?: Account;
  replay?: ReplayOrder;
  /** Is called each time that the model itself has answered a call that follows a tool's result, or without tools its own reply. */
  onToolTurn?(): void;
}

export interface SessionSummary extends RecordedCalls {
  failedCall: FailedCall | undefined;
  budgetSpent: string | undefined;
  replay?: ReplayOutcome & { skippedMs: number };
}
