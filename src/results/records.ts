import type { Selection } from "../catalog/filters.ts";
import type { Facts } from "../catalog/models/facts.ts";
import type { Tags } from "../catalog/yaml/fields.ts";
import type { Traffic, Usage } from "../gateway/record/trajectory.ts";
import type { ReplayOrder, ReplayOutcome } from "../gateway/replay/order.ts";
import type { Attribution, LabelSource } from "../grade/attribution/labels.ts";
import type { Inspected, Stop } from "../grade/evidence.ts";
import type { Verdict } from "../grade/verdict.ts";
import type { StartingFile } from "../grade/workspace/changes.ts";
import type { Grants } from "../plan/grants.ts";
import type { Output } from "../sandbox/sandbox.ts";
import type { Crowded, ErrorCause } from "../support/errors.ts";

/** Raised whenever a record changes in a way that needs a migration. */
export const RECORD_FORMAT = 2;

/** Saved before anything starts, and replaced only to add units or to follow a definition that has no results yet. */
export interface PlanRecord {
  format: typeof RECORD_FORMAT;
  run: string;
  createdAt: string;
  /** The filters that last picked more than a part of it, which a resume keeps unless given others. */
  selection?: Selection;
  /** What the user granted at the last start. A resume must grant it again. */
  grants?: Grants;
  models: ModelEntry[];
  /** What each model, judge and auxiliary model took from the catalogue or its server, by its digest. */
  facts?: Record<string, Facts>;
  harnesses: HarnessEntry[];
  tasks: TaskEntry[];
  units: UnitKey[];
  /** Tasks that were selected but cannot run, each with the reason. */
  refused?: Record<string, string | undefined>;
}

export interface PlanEntry {
  name: string;
  /** Of everything in its definition that could change what the agent does. */
  digest: string;
  tags: Tags;
}

export interface ModelEntry extends PlanEntry {
  scripted: boolean;
  /** Its entry in models.yaml, with its `facts`. */
  settings: Record<string, unknown>;
}

export interface HarnessEntry extends PlanEntry {
  /** The interpreter and packages that it asks for, by name. */
  versions: Record<string, string>;
  /** Whether it is handed the task's solution, as the oracle is. */
  readsSolution?: boolean;
  /** Whether it can run once for all models. One shard then gets all their units of a task and repeat. */
  callsNoModel?: true;
}

export interface TaskEntry extends PlanEntry {
  /** Of its checks, grader files, rubrics and judges. */
  gradingDigest: string;
  format: string;
  source: string;
  prompt: string;
  /** Its path in the sandbox, which gives absolute links in the evidence their meaning. */
  workspace?: string;
}

/** The name of a task that two plans grade in different ways, if there is one. */
export function gradedDifferently(ours: PlanRecord, theirs: PlanRecord): string | undefined {
  const digests = new Map(ours.tasks.map(({ name, gradingDigest }) => [name, gradingDigest]));
  return theirs.tasks.find(({ name, gradingDigest }) => (digests.get(name) ?? gradingDigest) !== gradingDigest)?.name;
}

/** The later win. A plan with none stays without the field. */
export function joinFacts(earlier: PlanRecord["facts"], later: PlanRecord["facts"]): PlanRecord["facts"] {
  return (earlier || later) && { ...earlier, ...later };
}

export interface UnitKey {
  /** A digest of the four fields below, so the same in every run. */
  unit: string;
  model: string;
  harness: string;
  task: string;
  /** From 1. */
  repeat: number;
}

export interface Fault {
  cause: ErrorCause;
  message: string;
  crowded?: Crowded;
  /** What judges had spent before one of them failed. */
  judgeUsage?: Usage | null;
}

/** Null if no judge was called. */
export function judgeUsageOf(grade: GradeRecord | undefined): Usage | null {
  return grade?.verdict?.judgeUsage ?? grade?.fault?.judgeUsage ?? null;
}

/** What the agents of a task began with. It is stored once, under the task's digest, which each attempt names. */
export interface StartRecord {
  format: typeof RECORD_FORMAT;
  /** A digest for each field of the task. */
  parts: Record<string, string>;
  files: StartingFile[];
}

/** One run of the agent. Immutable. */
export interface AttemptRecord extends UnitKey {
  format: typeof RECORD_FORMAT;
  run: string;
  /** From 1. */
  attempt: number;
  startedAt: string;
  /** From asking for a sandbox until the evidence was frozen. */
  durationMs: number;
  /** Set if the attempt cannot be graded. */
  fault: Fault | null;
  /** Null if the agent never ended in a way that could be observed. */
  agent: AgentOutcome | null;
  /** How live state was inspected, if it was. What was found is evidence. */
  inspected?: Pick<Inspected, "step" | "policy">[];
  /** What was spent, on a faulty attempt too. */
  traffic: Traffic;
  /** What the task's verifier and services spent on the judge, if they called it. */
  judgeUsage?: Usage;
  /** The same as `--max-cost` counts it, with estimates where the provider did not count. */
  judgeChargedUsd?: number;
  provenance: Provenance;
  /** Set if nothing in it could depend on the model, so that it stands for the units of the other models too. */
  anyModel?: true;
  /** Set if a harness that calls no model was cut off at its work, of which no recording is kept. */
  cutOffUnrecorded?: true;
  /** Set if it began from the recording of another attempt. */
  replay?: ReplayRecord;
}

export interface ReplayRecord extends ReplayOutcome {
  mode: ReplayOrder["mode"];
  of: Pick<AttemptRecord, "run" | "unit" | "attempt">;
  /** The model that the harness was told of, if another took over. */
  shownModel?: ReplayOrder["model"];
}

export interface AgentOutcome {
  /** The time that counts against the task's timeout. */
  durationMs: number;
  exitCode: number;
  stop: Stop | null;
  answer: string;
  stdout: Output;
  stderr: Output;
}

interface Provenance {
  matrixVersion: string;
  modelDigest: string;
  harnessDigest: string;
  taskDigest: string;
  /** The task's image, and the id of the one that its harness's prefix came from. Null if they could not be built. */
  image: { name: string; id: string; platform: string; prefixId?: string } | null;
  /** Stands for the images from elsewhere that the task's containers were built from. */
  imageOrigin?: string;
  engine: string;
}

/** One grading of one attempt. Immutable. Exactly one of `verdict` and `fault` is set. */
export interface GradeRecord {
  format: typeof RECORD_FORMAT;
  run: string;
  unit: string;
  attempt: number;
  /** From 1, within the attempt. */
  grade: number;
  gradedAt: string;
  durationMs: number;
  gradingDigest: string;
  matrixVersion: string;
  verdict: Verdict | null;
  fault: Fault | null;
}

/** A judge's or a person's view of why one attempt failed. Immutable. A rule's is part of the verdict. */
export interface LabelRecord extends Attribution {
  format: typeof RECORD_FORMAT;
  run: string;
  unit: string;
  attempt: number;
  /** The grade that its author saw. */
  grade: number;
  labelledAt: string;
  source: Exclude<LabelSource, "rule">;
  /** The judge's name, or the person's if they gave one. */
  author: string | null;
  /** Null if no model was called. */
  usage: Usage | null;
}

/** The mean scores that someone published for one pair, without the units behind them. */
export interface Aggregate {
  format: typeof RECORD_FORMAT;
  run: string;
  model: string;
  harness: string;
  scripted: boolean;
  /** A date, or empty. */
  updated: string;
  /** Counts of tasks; null where the publisher gave none. */
  tasks: number | null;
  errored: number | null;
  missing: number | null;
  overall: number;
  /** By a tag's key, such as `modality` or `scenario:top`, and then by its value. */
  byTag: Record<string, Record<string, number>>;
}
