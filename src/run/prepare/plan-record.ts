import { dirname, sep } from "node:path";
import type { Selection } from "../../catalog/filters.ts";
import { versionsOf } from "../../catalog/harnesses/install.ts";
import { shownEntry } from "../../catalog/models/credentials.ts";
import { flagsOf } from "../../plan/grants.ts";
import { needsNoModel } from "../../plan/ignores-model.ts";
import type { Plan, Unit } from "../../plan/plan.ts";
import { joinFacts, type PlanEntry, type PlanRecord, RECORD_FORMAT, type UnitKey } from "../../results/records.ts";
import type { RunFolder } from "../../results/run-folder.ts";
import { InputError } from "../../support/errors.ts";
import { calledIn, factsByDigest } from "./model-facts.ts";

export const CHANGED_BY_UPGRADE =
  "If you changed nothing, an upgrade of matrix did, and the version that made the run can go on with it.";

export function keyOf({ id, model, harness, task, repeat }: Unit): UnitKey {
  return { unit: id, model: model.name, harness: harness.name, task: task.id, repeat };
}

export function planRecordOf({ run, resultsPath }: RunFolder, plan: Plan, selection: Selection): PlanRecord {
  // A task's source counts from the project's folder, so that a run can be regraded after the project has moved.
  const project = `${dirname(resultsPath)}${sep}`;
  return {
    format: RECORD_FORMAT,
    run,
    createdAt: new Date().toISOString(),
    selection,
    grants: plan.grants,
    models: plan.models.map(({ name, digest, tags, ...settings }) => ({
      name,
      digest,
      tags,
      scripted: settings.api === "scripted",
      settings: shownEntry(settings),
    })),
    facts: factsByDigest([...plan.models, ...calledIn(plan)]),
    harnesses: plan.harnesses.map((harness) => ({
      name: harness.name,
      digest: harness.digest,
      tags: harness.tags,
      versions: harness.install ? versionsOf(harness.install) : {},
      readsSolution: harness.readsSolution,
      callsNoModel: needsNoModel(harness) || undefined,
    })),
    tasks: plan.tasks.map(({ id, digest, tags, gradingDigest, format, source, address, prompt, environment }) => ({
      name: id,
      digest,
      tags,
      gradingDigest,
      format,
      source: address ?? (source.startsWith(project) ? source.slice(project.length) : source),
      prompt,
      workspace: environment.workspace,
    })),
    units: plan.units.map(keyOf),
    refused: Object.fromEntries(plan.refused.map(({ id, refusal }) => [id, refusal])),
  };
}

/**
 * A saved plan with today's added to it. A definition may change while it has no results, as when an address is
 * corrected; after that its results would no longer be comparable.
 */
export function extendPlan(saved: PlanRecord, next: PlanRecord, hasResult: (unit: string) => boolean): PlanRecord {
  // These count in no digest, so they cannot be what has changed.
  const [granted, grantedNow] = [saved, next].map(({ grants }) =>
    flagsOf({ ...grants, allowRead: [], allowBuildNetwork: false, trustBuilds: false }).join(" "),
  );
  const undo = granted === grantedNow ? "Undo the change" : `It had ${granted || "no grants"}. Give the same`;
  const finished = saved.units.filter(({ unit }) => hasResult(unit));
  const merge = <Entry extends PlanEntry>(kind: "model" | "harness" | "task", before: Entry[], after: Entry[]) => {
    const entries = new Map(before.map((entry) => [entry.name, entry]));
    const withResults = new Set(finished.map((key) => key[kind]));
    for (const entry of after) {
      const changed = (entries.get(entry.name) ?? entry).digest !== entry.digest;
      if (changed && withResults.has(entry.name)) {
        const upgrade = kind !== "model" && granted === grantedNow ? ` ${CHANGED_BY_UPGRADE}` : "";
        throw new InputError(
          `The ${kind} "${entry.name}" has changed since the run "${saved.run}" got results with it. ` +
            `${undo} to resume, or start a new run with another --name.${upgrade}`,
        );
      }
      entries.set(entry.name, entry);
    }
    return [...entries.values()];
  };
  const known = new Set(saved.units.map(({ unit }) => unit));
  const added = next.units.filter(({ unit }) => !known.has(unit));
  // Filters that pick a part of the run hold for one start, or a bare resume would never finish the rest.
  const isPart = added.length === 0 && next.units.length < saved.units.length;
  return {
    ...next,
    selection: isPart ? { ...saved.selection, judge: next.selection?.judge } : next.selection,
    createdAt: saved.createdAt,
    models: merge("model", saved.models, next.models),
    facts: joinFacts(saved.facts, next.facts),
    harnesses: merge("harness", saved.harnesses, next.harnesses).map((entry) => ({
      ...entry,
      // Shards were split by it.
      callsNoModel: (saved.harnesses.find(({ name }) => name === entry.name) ?? entry).callsNoModel,
    })),
    tasks: merge("task", saved.tasks, next.tasks),
    units: [...saved.units, ...added],
  };
}
