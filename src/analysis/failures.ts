import type { Label, LabelSource } from "../grade/attribution/labels.ts";
import { at, type Dataset, pairLabel, type Units } from "./dataset.ts";
import { groupBy } from "./dimensions.ts";

export interface FailureCount {
  label: Label;
  source: LabelSource;
  units: number;
  /** Of all the units that failed. */
  share: number;
  /** The pair with the most of them. */
  mostly: { pair: string; units: number };
}

/** Why these units failed, the commonest cause first. */
export function countFailures(dataset: Dataset, units: Units): FailureCount[] {
  const groups = groupBy(dataset, units, ["failure", "failure_source"]).filter(({ values }) => values[0] !== null);
  const failed = groups.reduce((total, group) => total + group.units.length, 0);
  const largestFirst = (a: { units: Units }, b: { units: Units }) => b.units.length - a.units.length;
  return groups.sort(largestFirst).map(({ values: [label, source], units }) => {
    const worst = at(groupBy(dataset, units, ["model", "harness"]).sort(largestFirst), 0).units;
    return {
      label: label as Label,
      source: source as LabelSource,
      units: units.length,
      share: units.length / failed,
      mostly: { pair: pairLabel(dataset, worst), units: worst.length },
    };
  });
}
