/** The library's public types. They stand apart from the inner ones, so that a consumer needs no other package's. */

import type { CustomCheck } from "../../grade/custom/types.ts";
import type { Grants } from "../../plan/grant-flags.ts";
import type { SandboxSettings } from "../../sandbox/settings.ts";
import type { ErrorCause } from "../../support/errors.ts";

/** `kind` is the flag `--sandbox`, and the others are flags of the same names. */
export type SandboxOptions = Omit<SandboxSettings, "allowBuildNetwork" | "trustBuilds">;

export interface ProjectOptions {
  /** The project's folder. The current one by default. */
  project?: string;
}

/** What is left out means the project's defaults. */
export interface LoadOptions extends ProjectOptions {
  /** Names or globs. */
  models?: string[];
  /** Names or globs. */
  harnesses?: string[];
  /** Paths from the project's folder, or the ids or globs of its own tasks. */
  tasks?: string[];
  /** Conditions on tags, such as `complexity=L1`. */
  where?: string[];
}

/** The flags of `matrix run`, in camel case. */
export interface PlanOptions extends LoadOptions, Grants {
  /** The same name again resumes the run and retries its errors. */
  name?: string;
  repeats?: number;
  /** Instead of the `judge` of models.yaml. False scores on checks alone. */
  judge?: string[] | false;
  /** Run only this many units of each pair. */
  pilot?: number;
  /** Run only one part of the plan, such as `1/4`. The result then counts that part alone. */
  shard?: string;
  /** Start units that were cut off from their beginning, rather than from their recordings. */
  afresh?: boolean;
  concurrency?: number;
  /** Docker by default. The `MATRIX_` variables of these flags are not read. */
  sandbox?: SandboxOptions;
  /** In dollars. */
  maxCost?: number;
  /** A baseline to gate on, or true to decide the ranking. */
  untilDecided?: string | true;
  /** By the names that tasks give as `custom`. */
  customChecks?: Record<string, CustomCheck>;
}

export interface RunOptions extends PlanOptions {
  /** Stops the run. Finished units are kept, and the rest are left pending. */
  signal?: AbortSignal;
  /** If it throws or rejects, the run stops as on `signal`, and then rejects with that error. */
  onEvent?(event: RunEvent): unknown;
}

export type Tags = Record<string, string[]>;

export interface Catalog {
  models: { name: string; tags: Tags; scripted: boolean }[];
  harnesses: { name: string; tags: Tags; description: string | null }[];
  tasks: { id: string; tags: Tags; prompt: string; source: string; format: string }[];
  /** Tasks that were selected but cannot be run. */
  refused: { id: string; reason: string }[];
}

export interface Unit {
  /** The `unit` of the SQL views. */
  id: string;
  model: string;
  harness: string;
  task: string;
  repeat: number;
}

export interface Plan extends Catalog {
  run: string;
  units: Unit[];
  /** Those of `units` that a run would attempt or grade now, in order. */
  todo: Unit[];
}

export interface UnitResult extends Unit {
  status: "scored" | "error" | "pending";
  /** From 0 to 1. Null unless it is scored. */
  score: number | null;
  safetyViolation: boolean;
  /** Whether its agent had to start afresh after an error, and so had a second draw. */
  restarted: boolean;
  /** Why it has no score. */
  fault: { cause: ErrorCause; message: string } | null;
  /** Of its latest attempt and grade. Null if unknown. */
  costUsd: number | null;
}

export type RunEvent =
  | { type: "plan"; plan: Plan }
  | { type: "build"; image: string; state: "started" | "finished" }
  /** Sandboxes wait for room, and will start when there is some. */
  | { type: "waiting"; reason: string }
  | { type: "unit"; unit: UnitResult }
  /** Some units will be left pending. */
  | { type: "held"; reason: string };

export interface Counts {
  scored: number;
  error: number;
  pending: number;
  planned: number;
  /** Those whose agent had to start afresh after an error. */
  restarted: number;
}

export interface RunResult extends Counts {
  run: string;
  aborted: boolean;
  /** All of the run's, with those from its earlier starts. */
  units: UnitResult[];
}

/** The flags of `matrix slice`, in camel case. */
export interface SliceOptions extends ProjectOptions {
  /** Model and harness by default. */
  by?: string[];
  /** `KEY=VALUE`, `KEY=A,B` or `KEY!=VALUE`. */
  where?: string[];
  /** Such as `pass_rate` or `cost_usd`. Rows are ranked on the first, and `score` is always given. */
  measures?: string[];
  missing?: "skip" | "zero";
  sameTasks?: boolean;
}

/** A mean with its 95% interval. */
export interface Estimate {
  value: number;
  low: number | null;
  high: number | null;
}

export interface SliceRow extends Counts {
  /** The value of each dimension. */
  by: Record<string, string | number | null>;
  /** Null where no unit has the measure. */
  measures: Record<string, Estimate | null>;
  /** Null unless it has results for just the tasks that its rivals have. */
  rank: number | null;
  /** Whether any of its scores comes from a scripted model. */
  scripted: boolean;
  /** Whether any rests on an outside service's own account of its work. */
  selfReported: boolean;
}
