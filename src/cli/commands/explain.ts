import { loadExplanation } from "../../analysis/load/load-explanation.ts";
import { parseFilter } from "../../analysis/select.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { EXIT } from "../exit-codes.ts";
import { explanationSections } from "../output/explanation.ts";
import { type ReportFormat, renderReport } from "../output/report.ts";

export default async function explain({ where, format }: { where?: string[]; format: ReportFormat }): Promise<number> {
  const explanation = await loadExplanation(RESULTS_FOLDER, where?.map(parseFilter));
  process.stdout.write(renderReport(explanation, explanationSections(explanation, where), format));
  return EXIT.ok;
}
