import type { Label, LabelSource } from "../grade/attribution/labels.ts";
import type { LabelRecord, PlanRecord, TaskEntry, UnitKey } from "./records.ts";
import { sharedResults } from "./sharing.ts";
import { statusOf, type UnitStatus } from "./status.ts";
import type { AttemptSummary, GradeSummary, History } from "./summary.ts";

/** All that a row of the view `units` is made from. */
export interface UnitFacts {
  run: string;
  key: UnitKey;
  scripted: boolean;
  status: UnitStatus;
  /** The unit whose records it shows, if they are not its own. */
  sharedFrom: string | undefined;
  /** Its own, which is empty if it shows another's. */
  history: History;
  /** Those that its status rests on. */
  attempt: AttemptSummary | undefined;
  grade: GradeSummary | undefined;
  failure: { label: Label; source: LabelSource } | undefined;
  /** Whether its harness has shown how any tool call of the run ended. */
  revealsToolErrors: boolean;
}

/** Sorted by model, harness, task and repeat, so that a slice reads memory in order. */
export function factsOfUnits(
  plan: PlanRecord,
  histories: ReadonlyMap<string, History>,
  labels: readonly LabelRecord[],
): UnitFacts[] {
  const tasks = new Map(plan.tasks.map((task) => [task.name, task]));
  const scripted = new Set(plan.models.flatMap(({ name, scripted }) => (scripted ? name : [])));
  const shared = sharedResults(plan.units, histories);
  const labelsByUnit = Map.groupBy(labels, ({ unit }) => unit);
  const revealing = new Set<string>();
  for (const { unit, harness } of plan.units) {
    if (!revealing.has(harness) && histories.get(unit)?.some(revealsToolErrors)) revealing.add(harness);
  }

  return plan.units.toSorted(byNames).map((key) => {
    const sharedFrom = shared.get(key.unit);
    const shown = histories.get(sharedFrom ?? key.unit) ?? [];
    const status = statusOf(tasks.get(key.task) as TaskEntry, shown);
    const attempt = shown.at(-1);
    const grade = attempt?.grades.find(({ grade }) => grade === status.grade);
    return {
      run: plan.run,
      key,
      scripted: scripted.has(key.model),
      status,
      sharedFrom,
      history: sharedFrom ? [] : shown,
      attempt,
      grade,
      failure: grade && standingLabel(grade, labelsByUnit.get(sharedFrom ?? key.unit)),
      revealsToolErrors: revealing.has(key.harness),
    };
  });
}

function revealsToolErrors({ measured }: AttemptSummary): boolean {
  return measured !== undefined && measured.toolCalls > 0 && typeof measured.toolErrors === "number";
}

function byNames(a: UnitKey, b: UnitKey): number {
  return order(a.model, b.model) || order(a.harness, b.harness) || order(a.task, b.task) || a.repeat - b.repeat;
}

function order(a: string, b: string): number {
  return a === b ? 0 : a < b ? -1 : 1;
}

/**
 * A person's newest, else a rule's, else a judge's newest. A person's is about the attempt and outlasts a regrade. A
 * judge's rests on the marks that it was shown, and does not.
 */
function standingLabel({ attempt, grade, label }: GradeSummary, given: readonly LabelRecord[] = []) {
  if (!label) return undefined;
  const newestFirst = given
    .filter((record) => record.attempt === attempt)
    .sort((a, b) => Date.parse(b.labelledAt) - Date.parse(a.labelledAt) || order(a.label, b.label));
  return (
    newestFirst.find(({ source }) => source === "person") ??
    (label === "unexplained" ? newestFirst.find((record) => record.grade === grade) : undefined) ?? {
      label,
      source: "rule" as const,
    }
  );
}
