import { loadHarnesses } from "../../catalog/harnesses/find-harnesses.ts";
import type { Grants } from "../../plan/grants.ts";
import { auditedIfGranted } from "../../run/run-audit.ts";
import { checkHarnesses, type HarnessReport } from "../../run/trial.ts";
import { InputError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { interruptSignal } from "../interrupt.ts";
import { type Format, renderTable } from "../output/table.ts";
import { printableText } from "../output/text.ts";
import { showPreparation } from "../progress.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

export default async function harnessCheck(
  names: string[],
  flags: { format: Format } & Grants & SandboxFlags,
): Promise<number> {
  const { format, sandbox, ...grants } = splitSandbox(flags);
  const signal = interruptSignal();
  const harnesses = loadHarnesses(".", names.length > 0 ? names : undefined).filter(({ api }) => api !== "none");
  if (harnesses.length === 0)
    throw new InputError("None of these harnesses calls a model. Try them with `matrix run` instead.");

  const reports = await auditedIfGranted("harness check", { grants, signal }, (audit) =>
    checkHarnesses(harnesses, {
      // One at a time, so that start-up times can be compared.
      concurrency: 1,
      sandbox,
      signal,
      grants,
      audit,
      onEvent: showPreparation,
    }),
  );
  if (signal.aborted) return EXIT.interrupted;

  const rows = reports.map(rowOf);
  process.stdout.write(renderTable({ columns: Object.keys(rows[0] ?? {}), rows: rows.map(Object.values) }, format));
  for (const { harness, problems } of reports)
    for (const problem of problems) console.error(printableText(`${harness}: ${problem}`));
  const works = ({ abilities, problems }: HarnessReport) =>
    problems.length === 0 && Object.values(abilities).every(Boolean);
  return reports.every(works) ? EXIT.ok : EXIT.gateFailed;
}

function rowOf({ harness, abilities, startUpMs, tools, systemPromptCharacters }: HarnessReport) {
  return {
    harness,
    ...abilities,
    start_up_ms: startUpMs,
    tools: tools.length,
    system_prompt_chars: systemPromptCharacters,
  };
}
