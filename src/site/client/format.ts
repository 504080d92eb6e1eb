import type { Estimate } from "../../analysis/statistics/intervals.ts";

const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const money = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumSignificantDigits: 2 });

type Maybe = number | null | undefined;

const orUnknown = (format: (value: number) => string) => (value: Maybe) =>
  value === null || value === undefined ? UNKNOWN : format(value);

/** A score out of 100. */
export const points = orUnknown((share) => (share * 100).toFixed(1).replace("-", "−"));
export const percent = orUnknown((share) => `${Math.round(share * 100)}%`);
export const dollars = orUnknown((usd) => (usd >= 0.1 ? `$${usd.toFixed(2)}` : money.format(usd)));
export const amount = orUnknown(compact.format);
export const duration = orUnknown((ms) =>
  ms < 120_000 ? `${compact.format(ms / 1000)} s` : `${compact.format(ms / 60_000)} min`,
);

export function bytes(size: number): string {
  if (size < 1e3) return `${size} B`;
  return size < 1e6 ? `${compact.format(size / 1e3)} kB` : `${compact.format(size / 1e6)} MB`;
}

export function range(estimate: Estimate | null | undefined): string {
  return estimate && estimate.low !== null ? `${points(estimate.low)} to ${points(estimate.high)}` : "";
}

export function counted(count: number, noun: string): string {
  return `${whole.format(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}

/** `out_of_memory` as "Out of memory". */
export function words(name: string): string {
  return name.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
}
