type Lineup = Record<"model" | "harness", readonly unknown[]>;

/** Where each run has a single model, or a single harness, the one is compared with the other whatever their names. */
export function isSwappable(kind: keyof Lineup, ...runs: Lineup[]): boolean {
  return runs.every((run) => run[kind].length === 1);
}
