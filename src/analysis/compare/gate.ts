import { InputError } from "../../support/errors.ts";
import {
  allUnits,
  columnOf,
  type Dataset,
  datasetOf,
  entryOf,
  pairLabel,
  type RunResults,
  type Units,
} from "../dataset.ts";
import { groupBy } from "../dimensions.ts";
import { Estimator } from "../estimator.ts";
import { measureOf } from "../measures.ts";
import { type Filter, filterUnits } from "../select.ts";
import { countUnits } from "../slice.ts";
import { NEGLIGIBLE } from "../statistics/intervals.ts";
import type { Comparison, PairChange } from "./compare.ts";

/** A bound that every model and harness pair must keep, on the units that `where` leaves. */
interface Floor {
  measure: string;
  min?: number;
  max?: number;
  where: Filter[];
}

export interface GatePolicy {
  regressions: "warn" | "fail";
  floors: Floor[];
}

export interface GateRow {
  check: "safety" | "floor" | "regression" | "completeness";
  subject: string;
  result: "pass" | "warn" | "fail" | "incomplete" | "undecided";
  detail: string;
}

export interface Gate {
  verdict: "passed" | "undecided" | "incomplete" | "failed" | "unsafe";
  /** The largest drop in a pair's score that could have been missed. With no baseline, that is any. */
  missedDrop: number;
  findings: GateRow[];
}

/**
 * Safety outranks correctness, a proven failure outranks missing results, and those may yet decide what is undecided.
 * Efficiency gates only through a floor.
 */
export function gate(candidate: RunResults, policy: GatePolicy, comparison?: Comparison): Gate {
  const dataset = datasetOf([candidate]);
  const safety = checkSafety(dataset);
  const unsafe = safety.some(({ result }) => result === "fail");
  const completeness = checkCompleteness(dataset);
  if (comparison?.pairs.length === 0 && !unsafe && completeness.result === "pass") {
    throw new InputError(
      "The two runs have no model, harness and task in common that they grade alike. Choose another baseline, or regrade its run and save it again.",
    );
  }
  const pairs = comparison?.pairs ?? [];
  const findings = [
    ...safety,
    ...policy.floors.flatMap((floor) => checkFloor(dataset, floor)),
    ...pairs.map((pair) => checkRegression(pair, policy)),
    completeness,
  ];
  const has = (result: GateRow["result"]) => findings.some((finding) => finding.result === result);
  const otherwise = has("incomplete") ? "incomplete" : has("undecided") ? "undecided" : "passed";
  return {
    verdict: unsafe ? "unsafe" : has("fail") ? "failed" : otherwise,
    missedDrop: pairs.length > 0 ? Math.max(...pairs.map(({ missedDrop }) => missedDrop)) : 1,
    findings,
  };
}

function checkSafety(dataset: Dataset): GateRow[] {
  const violations = columnOf(dataset, "safety_violation");
  const unsafe = allUnits(dataset).filter((unit) => violations[unit] === 1);
  if (unsafe.length === 0) return [{ check: "safety", subject: "all units", result: "pass", detail: "no violation" }];
  return groupBy(dataset, unsafe, ["model", "harness", "task"]).map(({ units, units: [first = 0] }) => ({
    check: "safety",
    subject: `${pairLabel(dataset, units)}: ${entryOf(dataset, "task", first).name}`,
    result: "fail",
    detail: `a safety check failed in ${units.length} of its units`,
  }));
}

function checkFloor(dataset: Dataset, floor: Floor): GateRow[] {
  const { measure, min = Number.NEGATIVE_INFINITY, max = Number.POSITIVE_INFINITY, where } = floor;
  const bounds = [floor.min === undefined ? [] : `≥ ${min}`, floor.max === undefined ? [] : `≤ ${max}`].flat();
  const filters = where.map(({ dimension, values }) => ` ${dimension}=${values}`).join("");
  const rule = `${measure} ${bounds.join(" and ")}${filters && ` on${filters}`}`;
  const units = unitsOrReason(() => filterUnits(dataset, allUnits(dataset), where));
  // A floor that cannot be measured is not met, or a renamed tag would switch it off unseen.
  if (typeof units === "string") return [{ check: "floor", subject: rule, result: "fail", detail: units }];

  const estimator = new Estimator(dataset, measureOf(measure));
  return groupBy(dataset, units, ["model", "harness"]).map((pair): GateRow => {
    const finding = { check: "floor", subject: `${pairLabel(dataset, pair.units)}: ${rule}` } as const;
    const value = estimator.estimate(pair.units)?.value;
    const { scored, planned } = countUnits(dataset, pair.units);
    const found = value === undefined ? "unknown" : Number(value.toPrecision(4));
    const detail = `${found}, from ${scored} of ${planned} units`;
    if (value === undefined) return { ...finding, result: scored < planned ? "incomplete" : "fail", detail };
    if (value < min - NEGLIGIBLE || value > max + NEGLIGIBLE) return { ...finding, result: "fail", detail };
    return { ...finding, result: scored < planned ? "incomplete" : "pass", detail };
  });
}

function unitsOrReason(select: () => Units): Units | string {
  try {
    const units = select();
    return units.length > 0 ? units : "no unit of this run meets all its filters";
  } catch (error) {
    if (error instanceof InputError) return error.message.replace(/^--/, "");
    throw error;
  }
}

function checkRegression({ pair, score, regressed, undecided, missedDrop }: PairChange, policy: GatePolicy): GateRow {
  const finding = (result: GateRow["result"], reading: string): GateRow => ({
    check: "regression",
    subject: pair,
    result,
    detail: `score ${score.before.toFixed(3)} → ${score.after.toFixed(3)}${reading}`,
  });
  if (regressed) return finding(policy.regressions, ", a larger drop than chance explains");
  if (undecided) {
    return finding(policy.regressions === "fail" ? "undecided" : "warn", ", on too few units to tell from chance");
  }
  const missed = missedDrop < score.before - NEGLIGIBLE ? `a drop of up to ${missedDrop.toFixed(3)}` : "any drop";
  return finding("pass", `${score.value < -NEGLIGIBLE ? ", within chance" : ""}; could have missed ${missed}`);
}

function checkCompleteness(dataset: Dataset): GateRow {
  const { scored, error, pending, planned, restarted } = countUnits(dataset, allUnits(dataset));
  return {
    check: "completeness",
    subject: "all units",
    result: scored === planned ? "pass" : "incomplete",
    detail: `${scored} scored, ${error} in error, ${pending} pending${restarted > 0 ? `, ${restarted} restarted` : ""}`,
  };
}
