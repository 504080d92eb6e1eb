import type { Selection } from "../../catalog/filters.ts";
import { SELF_REPORTED } from "../../catalog/harnesses/agent/self-reported.ts";
import { adviceOnModel, type Model, modelNamed, withEntries } from "../../catalog/models/model.ts";
import type { Catalog } from "../../catalog/project.ts";
import { flagsOf, type Grants } from "../../plan/grants.ts";
import { makePlan, type Plan, type Unit } from "../../plan/plan.ts";
import type { AttemptRecord } from "../../results/records.ts";
import { attemptOf, type StoredUnit } from "../../results/stored-unit.ts";
import { InputError } from "../../support/errors.ts";
import { checkGrants } from "../prepare/check-grants.ts";
import { planWithFacts } from "../prepare/model-facts.ts";
import { preflight } from "../prepare/preflight.ts";
import { withRememberedCache } from "../prepare/web-cache.ts";
import { definitionsOf, recordedModelOf } from "./definitions.ts";
import { type Recording, readRecording } from "./recording.ts";

export interface ReplayRequest {
  project: string;
  original: StoredUnit;
  /** Go live after this step. Without it, no model is called. */
  fromStep?: number;
  /** The model that takes over. */
  model?: string;
  grants: Grants;
}

export interface PlannedReplay {
  plan: Plan;
  unit: Unit;
  recording: Recording;
  /** As its run chose them. */
  judge: Selection["judge"];
  /** What is no longer as it was when the unit ran. */
  changed: ("model" | "harness" | "task")[];
}

/** Refuses, before anything starts, a replay that cannot work. */
export async function planReplay(request: ReplayRequest): Promise<PlannedReplay> {
  const { project, original, fromStep } = request;
  const saved = original.folder.readPlan();
  const grants = withRememberedCache(request.grants, saved) ?? {};
  const attempt = replayableAttempt(request);
  const catalog = await definitionsOf(project, original);
  const recorded = recordedModelOf(original);
  const model = fromStep === undefined ? recorded : entryNamed(request.model ?? recorded.name, catalog);
  const entries = withEntries(catalog.entries, fromStep === undefined ? [] : [model]);

  const whole = await planWithFacts(makePlan({ ...catalog, entries, models: [model] }, original.repeat, grants), {
    saved,
    servers: fromStep === undefined ? "unasked" : "loading",
  });
  const unit = whole.units.at(-1);
  if (!unit) throw new InputError(`The harness "${original.harness}" can no longer run this task. Undo the change.`);
  // Stored settings lack what is private, so they cannot give the digest again.
  if (model === recorded) unit.model.digest = original.entries.model.digest;
  const plan = { ...whole, units: [unit] };
  // A result that several models share is recorded under one of them.
  const modelDigest = attempt.anyModel ? original.entries.model.digest : attempt.provenance.modelDigest;
  const digests = { ...attempt.provenance, modelDigest };
  const changed = (["model", "harness", "task"] as const).filter(
    (kind) => unit[kind].digest !== digests[`${kind}Digest`] && !(kind === "model" && request.model),
  );
  if (changed.length > 0) requireSameGrants(unit, grants, saved?.grants);
  checkGrants(plan);
  if (fromStep !== undefined) preflight(plan, plan.units, { needsPrices: false });

  const recording = await readRecording(original.folder, attempt, {
    mode: fromStep === undefined ? "repeat" : "branch",
    steps: fromStep,
    model: attempt.replay?.shownModel ?? recorded,
    changesModel: unit.model.digest !== modelDigest || attempt.replay?.shownModel !== undefined,
  });
  if (recording.order.exchanges.length === 0 && attempt.traffic.requests > 0) {
    const path = original.folder.evidencePaths(attempt.unit, attempt.attempt).exchanges;
    throw new InputError(`${path}: is missing, and holds the replies to replay. Restore it.`);
  }
  return { plan, unit, recording, changed, judge: saved?.selection?.judge };
}

function replayableAttempt({ original, fromStep, model }: ReplayRequest): AttemptRecord {
  if (model !== undefined && fromStep === undefined) {
    throw new InputError("--model: say with --from-step N after which step it takes over.");
  }
  if (original.model === SELF_REPORTED) {
    throw new InputError("An outside service's model calls are not recorded, so it cannot be replayed. Run it again.");
  }
  const attempt = attemptOf(original);
  if (!attempt) throw new InputError("This unit has not run yet, so there is nothing to replay. Resume its run.");
  const { replies } = attempt.traffic;
  if (fromStep !== undefined && fromStep > replies) {
    throw new InputError(`--from-step ${fromStep}: give 0 to ${replies}, as "matrix show" numbers this unit's steps.`);
  }
  return attempt;
}

function entryNamed(name: string, { entries, file }: Catalog): Model {
  const model = modelNamed(name, entries);
  if (model) return model;
  throw file.errorAt(["models"], `none is named "${name}". ${adviceOnModel(name, entries)}`);
}

/** Grants decide an agent's tools and variables. They are never taken from results, which may come from elsewhere. */
function requireSameGrants({ task, harness }: Unit, grants: Grants, saved: Grants = {}): void {
  const [before, now] = [saved, grants].map((each) => flagsOf(each).join(" "));
  if ((task.access || harness.access) && before !== now) {
    throw new InputError(`This unit ran with ${before || "no grants"}. Give the same to replay it.`);
  }
}
