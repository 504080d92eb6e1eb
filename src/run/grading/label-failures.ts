import { setMaxListeners } from "node:events";
import PQueue from "p-queue";
import type { RemoteModel } from "../../catalog/models/model.ts";
import { loadEntries } from "../../catalog/project.ts";
import { Gateway } from "../../gateway/gateway.ts";
import type { Usage } from "../../gateway/record/trajectory.ts";
import { totalUsage } from "../../gateway/record/usage.ts";
import { askCause } from "../../grade/attribution/ask-cause.ts";
import type { Attribution } from "../../grade/attribution/labels.ts";
import { attemptOf, gradeOf, labelUnit, recordedAs, type StoredUnit, trajectoryOf } from "../../results/stored-unit.ts";
import { unlessAborted } from "../../support/abort.ts";
import { InputError, messageOf } from "../../support/errors.ts";
import { judgesWithFacts } from "../prepare/model-facts.ts";
import { preflightJudge } from "../prepare/preflight.ts";

export interface LabelRequest {
  project: string;
  units: StoredUnit[];
  judge?: string;
  concurrency: number;
  signal: AbortSignal;
  onLabel(unit: StoredUnit, attribution: Attribution): void;
  onError(unit: StoredUnit, message: string): void;
}

/** Asks a judge about each of these units that no rule, judge or person has explained. Gives what that spent. */
export async function labelFailures(request: LabelRequest): Promise<Usage> {
  const { signal } = request;
  const model = await judgeOf(request);
  await using gateway = new Gateway([model]);
  const judge = { model, connect: () => gateway.clientFor(model) };
  const allMeters: (() => Usage)[][] = [];
  setMaxListeners(0, signal);

  const label = async (unit: StoredUnit) => {
    const trajectory = trajectoryOf(unit);
    const answer = attemptOf(unit)?.agent?.answer ?? "";
    if (!trajectory || (trajectory.steps.length === 0 && answer.trim() === "")) return;
    const work = { prompt: unit.entries.task.prompt, trajectory, answer, marks: gradeOf(unit)?.verdict?.marks ?? [] };
    const meters: (() => Usage)[] = [];
    allMeters.push(meters);
    const cachePath = unit.folder.verdictCachePath;
    const attribution = await unlessAborted(askCause(judge, work, { cachePath, meters }), signal);
    await labelUnit(unit, { ...attribution, source: "judge", author: model.name, usage: meters[0]?.() ?? null });
    request.onLabel(unit, attribution);
  };
  // Units that show one result need one label.
  const distinct = new Map(request.units.toReversed().map((unit) => [`${unit.run} ${recordedAs(unit)}`, unit]));
  const jobs = [...distinct.values()]
    .reverse()
    .filter(({ attribution }) => attribution?.label === "unexplained" && attribution.source === "rule")
    .map((unit) => async () => {
      if (!signal.aborted)
        await label(unit).catch((error) => signal.aborted || request.onError(unit, messageOf(error)));
    });
  await new PQueue({ concurrency: request.concurrency }).addAll(jobs);
  return totalUsage(allMeters.flat().map((usage) => usage()));
}

async function judgeOf({ project, judge }: LabelRequest): Promise<RemoteModel> {
  const catalog = loadEntries(project, judge === undefined ? undefined : [judge]);
  const [model] = await judgesWithFacts({ ...catalog, judges: catalog.judges.slice(0, 1) });
  if (!model) throw new InputError("This needs a judge. Name a model as `judge:` in models.yaml, or with --judge.");
  preflightJudge(model, catalog);
  return model;
}
