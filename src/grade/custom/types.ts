import type { Trajectory } from "../../gateway/record/trajectory.ts";

/** What an agent left. All of it but `task` and `options` is untrusted. */
export interface Work {
  task: { id: string; prompt: string; tags: Record<string, string[]> };
  /** The check's `with` in task.yaml. */
  options: Record<string, unknown>;
  answer: string;
  /** The paths of the files in the final workspace. */
  files(): string[];
  /** Undefined if there is no such file. Asking for one over 32 MB fails the check. */
  bytes(path: string): Uint8Array | undefined;
  /** The same as text, with no BOM and with `\n` at line ends. */
  text(path: string): string | undefined;
  trajectory(): Promise<Trajectory>;
}

/** A pass or a score from 0 to 1, with or without a reason. */
export type Outcome = boolean | number | { score: boolean | number; detail?: string };

/** If it throws, the unit is in error and has no score. */
export type CheckFunction = (work: Work) => Outcome | Promise<Outcome>;

/** The function's source is fingerprinted. Change `version` when something that it calls or closes over changes. */
export type CustomCheck = CheckFunction | { check: CheckFunction; version: string };
