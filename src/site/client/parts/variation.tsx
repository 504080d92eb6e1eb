import type { Dataset, Units } from "../../../analysis/dataset.ts";
import { completeGrid } from "../../../analysis/explain/grid.ts";
import { sourcesOfVariation } from "../../../analysis/explain/variation.ts";
import { ALPHA } from "../../../analysis/statistics/intervals.ts";
import { InputError } from "../../../support/errors.ts";
import { counted, percent, words } from "../format.ts";
import { useSite } from "../site.ts";
import { Bars } from "./bars.tsx";
import { Section } from "./section.tsx";

export function Variation({ units }: { units: Units }) {
  const grid = gridOf(useSite().dataset, units);
  const sources = grid
    ? sourcesOfVariation(grid.cells.map((model) => model.map((pair) => pair.map(({ score }) => score))))
    : [];
  if (!grid || sources.length === 0) return null;
  const left = [...grid.leftOut.models, ...grid.leftOut.harnesses];
  const notes = [
    `The share of the variance in scores that each explains, over ${counted(grid.tasks.length, "task")}.`,
    left.length > 0 && `Too incomplete to count: ${left.join(", ")}.`,
    grid.modelless.length > 0 && `Left out for calling no model: ${grid.modelless.join(", ")}.`,
  ];
  return (
    <Section title="What moves the score" note={notes.filter(Boolean).join(" ")}>
      <Bars
        bars={sources.map(({ source, share, p }) => {
          const isChance = p !== null && p >= ALPHA;
          return {
            label: (
              <>
                {words(source)} {isChance && <small>could be chance</small>}
              </>
            ),
            length: share,
            value: percent(share),
            isMuted: isChance || source === "remainder",
          };
        })}
      />
    </Section>
  );
}

/** Undefined if too few tasks are scored by all. */
function gridOf(dataset: Dataset, units: Units) {
  try {
    return completeGrid(dataset, units);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
}
