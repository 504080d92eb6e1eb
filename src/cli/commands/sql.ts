import { runReadOnly } from "../../results/read-only-query.ts";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { EXIT } from "../exit-codes.ts";
import { type Format, renderTable } from "../output/table.ts";

export default async function sql(query: string, { format }: { format: Format }): Promise<number> {
  process.stdout.write(renderTable(await runReadOnly(RESULTS_FOLDER, query), format));
  return EXIT.ok;
}
