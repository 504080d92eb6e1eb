import { join } from "node:path";
import { loadUnits } from "../analysis/load/load-units.ts";
import { parseFilter } from "../analysis/select.ts";
import type { Usage } from "../gateway/record/trajectory.ts";
import { publishResults } from "../results/publish.ts";
import { RESULTS_FOLDER } from "../results/run-folder.ts";
import { type LabelRequest, labelFailures } from "../run/grading/label-failures.ts";
import { defaultConcurrency } from "../run/prepare/limits.ts";

interface JudgeRequest extends Omit<LabelRequest, "units" | "concurrency"> {
  where?: string[];
  concurrency?: number;
}

/** Asks a judge why these units failed, where no rule can tell, and gives what that spent. */
export async function labelByJudge({
  where,
  concurrency = defaultConcurrency(),
  ...request
}: JudgeRequest): Promise<Usage> {
  const resultsPath = join(request.project, RESULTS_FOLDER);
  const units = await loadUnits(resultsPath, where?.map(parseFilter));
  const usage = await labelFailures({ ...request, units, concurrency });
  await publishResults(resultsPath);
  return usage;
}
