import { loadDataset } from "../../analysis/load/load-dataset.ts";
import { lossNotes } from "../../analysis/losses.ts";
import { slice } from "../../analysis/slice.ts";
import { formatNumber, restartedNote, SCRIPTED_NOTE, SELF_REPORTED_NOTE } from "./numbers.ts";
import { type Cells, pivotTable } from "./slice-tables.ts";
import { renderTable } from "./table.ts";

const scoreCell: Cells = {
  columns: [""],
  of: ({ estimates: [score], scored, planned, restarted }) => [
    (formatNumber(score?.value) || "–") +
      (scored < planned ? ` (${scored}/${planned})` : "") +
      (restarted > 0 ? ` (${restarted} restarted)` : ""),
  ],
};

/** One run's mean scores, model by harness. Ends with a line break. */
export async function renderLeaderboard(resultsPath: string, run: string): Promise<string> {
  const dataset = await loadDataset(resultsPath, [], [run]);
  const scores = slice(dataset, { by: ["model", "harness"] });
  const notes = [
    ...(scores.rows.some(({ scored, planned }) => scored < planned)
      ? ["(scored/planned) marks an incomplete score, which cannot be compared with the others."]
      : []),
    ...restartedNote(scores.rows.reduce((sum, { restarted }) => sum + restarted, 0)),
    ...lossNotes(dataset, scores.units),
    ...(scores.rows.some(({ scripted }) => scripted) ? [SCRIPTED_NOTE] : []),
    ...(scores.rows.some(({ selfReported }) => selfReported) ? [SELF_REPORTED_NOTE] : []),
  ];
  const table = renderTable(pivotTable(scores, scoreCell, true), "table");
  return notes.length > 0 ? `${table}\n${notes.join("\n")}\n` : table;
}
