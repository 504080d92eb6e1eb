import type { Harness } from "../catalog/harnesses/harness.ts";
import type { Model } from "../catalog/model.ts";
import type { Task } from "../catalog/tasks/task.ts";
import type { NetworkRules } from "../plan/grants.ts";
import type { ContentStore } from "../support/content-store.ts";
import type { FailedCall } from "./calls/provider-watch.ts";
import type { RecordedCalls } from "./record/recorder.ts";
import type { ReplayOrder, ReplayOutcome } from "./replay/order.ts";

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
  /** Shared by every unit of the run. */
  runBudget?: { admitsCall(): boolean; spend(usd: number): void };
  replay?: ReplayOrder;
}

export interface SessionSummary extends RecordedCalls {
  failedCall: FailedCall | undefined;
  budgetSpent: string | undefined;
  replay?: ReplayOutcome & { skippedMs: number };
}
