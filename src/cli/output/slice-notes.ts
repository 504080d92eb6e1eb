import type { Dataset } from "../../analysis/dataset.ts";
import { lossNotes } from "../../analysis/losses.ts";
import { sourcesOf } from "../../analysis/select.ts";
import { countUnits, type Slice, type SliceQuery } from "../../analysis/slice.ts";
import { restartedNote, SCRIPTED_NOTE, SELF_REPORTED_NOTE } from "./numbers.ts";
import { someOf } from "./text.ts";

/** What a reader must know that the rows do not show. */
export function sliceNotes(dataset: Dataset, query: SliceQuery, slice: Slice, readable: boolean): string[] {
  const { runs, redefined } = sourcesOf(dataset, slice.units);
  const unfinished = slice.rows.some(({ scored, planned }) => scored < planned);
  const ranks = new Set(slice.rows.map(({ rank }) => rank === null));
  const nothing = query.sameTasks
    ? "No task is scored in every row and meets every filter."
    : "No unit meets every filter.";
  const notes = [
    slice.rows.length === 0 && `${nothing} For either of two values, write --where KEY=A,B.`,
    redefined.length > 0 && `These runs define ${someOf(redefined)} in different ways.`,
    ...(readable
      ? [
          dataset.runs.length > 1 && runs.length > 0 && `From ${runs.length > 1 ? "runs" : "run"} ${someOf(runs)}.`,
          unfinished && query.missing === "zero" && "Units in error or pending count as failures.",
          unfinished && query.missing !== "zero" && "Units in error or pending are left out of the scores.",
          ranks.size > 1 &&
            "A row with no rank lacks results that its rivals have or was graded in another way (see --same-tasks), or repeats only some tasks (see --where repeat=1).",
          ...restartedNote(countUnits(dataset, slice.units).restarted),
          ...lossNotes(dataset, slice.units),
          slice.rows.some(({ scripted }) => scripted) && SCRIPTED_NOTE,
          slice.rows.some(({ selfReported }) => selfReported) && SELF_REPORTED_NOTE,
        ]
      : []),
  ];
  return notes.filter((note) => note !== false);
}
