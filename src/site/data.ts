// All that passes from the build to the browser. A field that is not named here is never published.

import type { Dataset } from "../analysis/dataset.ts";
import type { Kept } from "../grade/workspace/stored-workspace.ts";

/** Data files are scripts that call this, because a page that was opened from a file may not fetch. */
export const RECEIVER = "matrixSiteData";

/** `index` is a `SiteIndex`, `aggregates` a list, `units/<position>` a `UnitDetail` and `texts/<digest>` a string. */
export type DataName = "index" | "aggregates" | `units/${number}` | TextName;
export type TextName = `texts/${string}`;

export interface SiteIndex {
  builtAt: string;
  version: string;
  /** Whether it was built with `--with-answers`. */
  hasAnswers: boolean;
  dataset: Omit<Dataset, keyof Columns>;
  /** `Columns` as JSON, gzip and base64. They are most of what the first page loads, and a file has no server to compress it. */
  columns: string;
  /** For each of the dataset's tasks. Null where it is left out. */
  prompts: (TextName | null)[];
  hasAggregates: boolean;
  /** The scripted models. */
  scripted: string[];
  /** The harnesses that are handed the solution. */
  oracles: string[];
}

export interface Columns {
  keys: Record<keyof Dataset["keys"], number[]>;
  values: Record<string, (number | null)[]>;
}

export interface UnitDetail {
  /** Its label is among the dataset's outcomes. The detail may quote what was expected. */
  failure: { step: number | null; detail?: string } | null;
  checks: ShownCheck[];
  /** What the agent did, or else the reason why that is left out. */
  work: ShownWork | "solution" | "scores-only" | "gated" | "none";
}

export interface ShownCheck {
  kind: string;
  category: string;
  weight: number;
  score: number;
  passed: boolean;
  /** These two may quote what was expected. */
  name?: string;
  detail?: string;
}

export interface ShownWork {
  answer: string;
  /** Why it was stopped, if it was. */
  stopped: string;
  stderr: string;
  /** These two are null if the evidence is gone or damaged. */
  trajectory: {
    system: TextName | null;
    steps: ShownStep[];
    stepCount: number;
    /** Calls of the task's own tools. */
    served: (ShownCall & { forbidden: boolean; step: number | null })[];
    /** One a line. */
    hosts: string;
  } | null;
  workspace: { files: ShownFile[]; fileCount: number; kept: Kept } | null;
}

export interface ShownStep {
  /** From 1, as in the view `steps`. */
  number: number;
  thread: number;
  startMs: number;
  prompt: string;
  reasoning: string;
  text: string;
  calls: ShownCall[];
}

export interface ShownCall {
  name: string;
  arguments: string;
  result: string | null;
  failed: boolean | null;
}

interface ShownFile {
  path: string;
  size: number;
  /** Null if it is not text. */
  text: TextName | null;
}
