import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Command } from "commander";
import { compare } from "../../analysis/compare/compare.ts";
import { gate } from "../../analysis/compare/gate.ts";
import { loadBaseline } from "../../analysis/load/baseline-file.ts";
import { readGatePolicy } from "../../analysis/load/gate-file.ts";
import { loadRun } from "../../analysis/load/load-units.ts";
import { findYaml } from "../../catalog/files/definition-file.ts";
import type { PlanRecord } from "../../results/records.ts";
import { RESULTS_FOLDER, RunFolder } from "../../results/run-folder.ts";
import { InputError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { comparisonSections, gateSection, junitReport } from "../output/comparison.ts";
import { type ReportFormat, renderReport } from "../output/report.ts";
import { settleCommand } from "../output/settle-command.ts";

interface Options {
  gate?: string;
  failOnRegression?: boolean;
  junit?: string;
  format: ReportFormat;
}

const EXIT_CODES = {
  passed: EXIT.ok,
  failed: EXIT.gateFailed,
  incomplete: EXIT.unfinished,
  undecided: EXIT.unfinished,
  unsafe: EXIT.safetyFailed,
};

export default async function compareCommand(
  baselineName: string | undefined,
  run: string | undefined,
  options: Options,
  command: Command,
): Promise<number> {
  const policy = readGatePolicy(options.gate ?? findYaml(".", "gate"));
  if (options.failOnRegression) policy.regressions = "fail";
  if (policy.regressions === "fail" && !baselineName) {
    throw new InputError(
      "Regressions are set to fail, but there is nothing to compare with. Name a baseline or a run.",
    );
  }
  const candidate = await loadRun(RESULTS_FOLDER, run);
  const earlier = baselineName ? await loadBaseline(".", RESULTS_FOLDER, baselineName) : undefined;
  if (earlier && !earlier.path && !run && baselineName === candidate.run) {
    throw new InputError(`${baselineName} is itself the newest run. Name the baseline first, then the run to gate.`);
  }

  const comparison = earlier && compare(earlier.baseline, candidate);
  const result = gate(candidate, policy, comparison);
  if (options.junit) {
    await mkdir(dirname(options.junit), { recursive: true });
    await writeFile(options.junit, junitReport(result));
  }
  const settle =
    result.verdict === "undecided" && baselineName && comparison?.repeatsToSettle
      ? settleCommand({
          plan: new RunFolder(RESULTS_FOLDER, candidate.run).readPlan() as PlanRecord,
          repeats: comparison.repeatsToSettle,
          runs: RunFolder.list(RESULTS_FOLDER).map((folder) => folder.run),
          baseline: baselineName,
          gate: options.gate,
          project: command.optsWithGlobals().C,
        })
      : undefined;
  const sections = [
    gateSection(result, candidate.run, earlier && (earlier.path ?? `run ${baselineName}`), settle),
    ...(comparison ? comparisonSections(comparison, candidate.run) : []),
  ];
  const data = {
    run: candidate.run,
    baseline: baselineName ?? null,
    ...result,
    settleCommand: settle ?? null,
    ...comparison,
  };
  process.stdout.write(renderReport(data, sections, options.format));
  return EXIT_CODES[result.verdict];
}
