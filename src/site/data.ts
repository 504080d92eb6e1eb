// All that passes from the build to the browser. A field that is not named here is never published.

import type { Dataset } from "../analysis/dataset.ts";

/** Holds every file but the page itself. */
export const ASSET_FOLDER = "matrix-site";

/** Data files are scripts that call this, because a page that was opened from a file may not fetch. */
export const RECEIVER = "matrixSiteData";

/** `index` is a `SiteIndex`, `units/<position>` a `UnitDetail`, and `texts/<digest>` a string. */
export type DataName = "index" | `units/${number}` | TextName;
export type TextName = `texts/${string}`;

export interface SiteIndex {
  builtAt: string;
  version: string;
  /** Whether it was built with `--with-answers`. */
  hasAnswers: boolean;
  dataset: Omit<Dataset, "keys" | "values"> & {
    keys: Record<keyof Dataset["keys"], number[]>;
    values: Record<string, (number | null)[]>;
  };
  /** For each of the dataset's tasks. Empty if the site holds only scores. */
  prompts: TextName[];
  /** The harnesses that are handed the solution. */
  oracles: string[];
  causes: Cause[];
  /** For each unit, its place in `causes`, or -1 if it passed or is pending. */
  causeKeys: number[];
}

/** Why a unit did not pass. */
export interface Cause {
  name: string;
  /** An error is not the agent's fault, and has no score. */
  isError: boolean;
}

export interface UnitDetail {
  /** Why the agent was stopped, if it was. */
  stopped: string | null;
  checks: Check[];
  /** What the agent did, or else the reason why that is left out. */
  work: Work | "solution" | "scores-only" | "none";
}

export interface Check {
  kind: string;
  category: string;
  weight: number;
  score: number;
  passed: boolean;
  /** These two may quote what was expected. */
  name?: string;
  detail?: string;
}

export interface Work {
  answer: string;
  stderr: string;
  /** Null if the evidence is gone or damaged. */
  trajectory: { system: TextName | null; steps: Step[]; stepCount: number } | null;
  workspace: { files: WorkspaceFile[]; fileCount: number } | null;
}

export interface Step {
  /** From 1, as in the view `steps`. */
  number: number;
  thread: number;
  startMs: number;
  prompt: string;
  reasoning: string;
  text: string;
  calls: { name: string; arguments: string; result: string | null; failed: boolean | null }[];
}

export interface WorkspaceFile {
  path: string;
  size: number;
  /** Null if it is not text. */
  text: TextName | null;
}
