import type { ComponentChildren } from "preact";
import type { SliceRow } from "../../../analysis/slice.ts";
import type { Estimate } from "../../../analysis/statistics/intervals.ts";
import { amount, dollars, duration, percent, points, range } from "../format.ts";
import { UnitBadges } from "./caveats.tsx";

/** The measures of a leaderboard's slice, in the order of its estimates. */
export const MEASURES = [
  { name: "score", title: "Score", format: points },
  { name: "pass_rate", title: "Passed", format: percent },
  { name: "cost_usd", title: "Cost", format: dollars },
  { name: "tokens", title: "Tokens", format: amount },
  { name: "duration_ms", title: "Time", format: duration },
];

/** A row of the heat map or the ranking, whether of units or of imported means. */
export interface Standing {
  names: string[];
  rank: number | null;
  score: Estimate | null;
  href?: string;
  badge?: ComponentChildren;
  /** A few words for its cell. */
  note: string;
  whyUnranked: string;
  /** By the title of their column. */
  figures: Record<string, string>;
}

export function namesOf({ values: [model, harness] }: SliceRow) {
  return { model: String(model), harness: String(harness) };
}

export function standingOf(row: SliceRow, href?: string): Standing {
  const { values, rank, units, scored, error, pending, planned } = row;
  const [score = null, ...others] = row.estimates;
  const gaps = [error > 0 && `${error} in error`, pending > 0 && `${pending} pending`].filter(Boolean);
  return {
    ...{ rank, score, href },
    names: values.map(String),
    badge: <UnitBadges units={units} />,
    note: scored < planned ? `${scored} of ${planned} scored` : rank === null ? "other tasks" : range(score),
    whyUnranked:
      gaps.length > 0
        ? `${gaps.join(" and ")} of ${planned}`
        : "it was not given the same tasks, or not as evenly, or they were graded in another way",
    figures: Object.fromEntries(
      MEASURES.slice(1).map(({ title, format }, index) => [title, format(others[index]?.value)]),
    ),
  };
}
