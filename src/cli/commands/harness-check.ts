import { tryHarnesses, works } from "../../library/harnesses.ts";
import type { Grants } from "../../plan/grants.ts";
import type { HarnessReport } from "../../run/trial.ts";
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
  const reports = await tryHarnesses(".", names, { sandbox, grants, signal, onEvent: showPreparation });
  if (signal.aborted) return EXIT.interrupted;

  const rows = reports.map(rowOf);
  process.stdout.write(renderTable({ columns: Object.keys(rows[0] ?? {}), rows: rows.map(Object.values) }, format));
  for (const { harness, problems } of reports)
    for (const problem of problems) console.error(printableText(`${harness}: ${problem}`));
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
