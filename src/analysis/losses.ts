import { at, type Dataset, entryOf, type Units } from "./dataset.ts";

const WORDS: Record<string, string> = {
  reasoning: "some of its own earlier reasoning",
  content: "some images or files",
  setting: "a setting that its provider refused",
};

/** A sentence for each harness whose model did not get all that was meant for it, since its score may then be too low. */
export function lossNotes(dataset: Dataset, units: Units): string[] {
  const { outcomes, keys } = dataset;
  if (!outcomes.some(({ lost }) => lost)) return [];
  const byHarness = Map.groupBy(units, (unit) => entryOf(dataset, "harness", unit).name);
  return [...byHarness].flatMap(([harness, own]) => {
    const lost = own.flatMap((unit) => at(outcomes, at(keys.outcome, unit)).lost?.split(",") ?? []);
    const counts = [...Map.groupBy(lost, (kind) => kind)].map(([kind, { length }]) => `${WORDS[kind]} in ${length}`);
    return counts.length > 0
      ? `With ${harness}, the model went without ${counts.join(", and ")} of ${own.length} units.`
      : [];
  });
}
