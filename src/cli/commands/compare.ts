import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Command } from "commander";
import { gateRun } from "../../library/gate.ts";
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

export default async function compare(
  baseline: string | undefined,
  runName: string | undefined,
  options: Options,
  command: Command,
): Promise<number> {
  const { run, baselinePath, result, comparison, settlement } = await gateRun({
    ...options,
    project: ".",
    baseline,
    run: runName,
  });
  if (options.junit) {
    await mkdir(dirname(options.junit), { recursive: true });
    await writeFile(options.junit, junitReport(result));
  }
  const typed = { gate: options.gate, project: command.optsWithGlobals().C };
  const settle = baseline && settlement ? settleCommand({ ...settlement, ...typed, baseline }) : undefined;
  const sections = [
    gateSection(result, run, baseline ? (baselinePath ?? `run ${baseline}`) : undefined, settle),
    ...(comparison ? comparisonSections(comparison, run) : []),
  ];
  const data = { run, baseline: baseline ?? null, ...result, settleCommand: settle ?? null, ...comparison };
  process.stdout.write(renderReport(data, sections, options.format));
  return EXIT_CODES[result.verdict];
}
