import type { Estimate } from "../../analysis/statistics/intervals.ts";
import { countOf } from "./quantities.ts";

export const SCRIPTED_NOTE =
  "A scripted model replays each task's solution. Its scores say nothing about a real model.";

export const SELF_REPORTED_NOTE =
  "A self-reported score is an outside service's. It used a model of its own, and its tool calls were not observed.";

/** Three decimals for a score, two digits for a small cost, none for a count of tokens. */
export function formatNumber(value: number | null | undefined): string {
  if (value === null || value === undefined) return "";
  const size = Math.abs(value);
  if (size < 1e-9) return "0.000";
  return value.toFixed(size >= 100 ? 0 : size >= 10 ? 1 : size >= 0.01 ? 3 : 1 - Math.floor(Math.log10(size)));
}

export function formatChange(value: number | null | undefined): string {
  return (value && value >= 1e-9 ? "+" : "") + formatNumber(value);
}

export function formatInterval(estimate: Estimate | null | undefined, format = formatNumber): string {
  return estimate && estimate.low !== null ? `${format(estimate.low)} to ${format(estimate.high)}` : "";
}

export function formatP(p: number | null): string {
  if (p === null) return "";
  return p < 0.001 ? "<0.001" : p.toFixed(3);
}

export function labelled(name: string, scripted: boolean): string {
  return scripted ? `${name} (scripted)` : name;
}

export function restartedNote(units: number): string[] {
  return units > 0 ? [`${countOf(units, "unit")} started afresh after an error, and so had a second draw.`] : [];
}
