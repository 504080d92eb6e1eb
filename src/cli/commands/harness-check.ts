import { tryHarnesses, tryPairs, works } from "../../library/harnesses.ts";
import type { Grants } from "../../plan/grants.ts";
import type { HarnessReport, PairReport } from "../../run/harness-check.ts";
import { EXIT } from "../exit-codes.ts";
import { interruptSignal } from "../interrupt.ts";
import { type Format, renderTable } from "../output/table.ts";
import { printableText } from "../output/text.ts";
import { showPreparation } from "../progress.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

export default async function harnessCheck(
  names: string[],
  flags: { format: Format; models?: string[] } & Grants & SandboxFlags,
): Promise<number> {
  const { format, sandbox, models, ...grants } = splitSandbox(flags);
  const signal = interruptSignal();
  const request = { sandbox, grants, signal, onEvent: showPreparation };
  const { rows, problems, allWork } = models
    ? findingsOnPairs(await tryPairs(".", { harnesses: names, models }, request))
    : findingsOnHarnesses(await tryHarnesses(".", names, request));
  if (signal.aborted) return EXIT.interrupted;

  process.stdout.write(renderTable({ columns: Object.keys(rows[0] ?? {}), rows: rows.map(Object.values) }, format));
  for (const problem of problems) console.error(printableText(problem));
  return allWork ? EXIT.ok : EXIT.gateFailed;
}

interface Findings {
  rows: object[];
  problems: string[];
  allWork: boolean;
}

function findingsOnHarnesses(reports: HarnessReport[]): Findings {
  return {
    rows: reports.map(rowOf),
    problems: reports.flatMap(({ harness, problems }) => problems.map((problem) => `${harness}: ${problem}`)),
    allWork: reports.every(works),
  };
}

function findingsOnPairs(reports: PairReport[]): Findings {
  const failed = reports.filter(({ problem }) => problem);
  // A wrong key fails every harness in the same words.
  const problems = [...Map.groupBy(failed, ({ problem }) => problem)].map(
    ([problem, pairs]) => `${pairs.map(({ model, harness }) => `${model} × ${harness}`).join(", ")}: ${problem}`,
  );
  return { rows: reports.map(pairRowOf), problems, allWork: failed.length === 0 };
}

function pairRowOf({ model, harness, problem, solved, steps, dropped, ...used }: PairReport) {
  return {
    ...{ model, harness, works: !problem, solved, steps },
    tool_calls: used.toolCalls,
    input_tokens: used.inputTokens,
    output_tokens: used.outputTokens,
    cost_usd: used.costUsd && Number(used.costUsd.toFixed(6)),
    dropped: dropped.join(", "),
  };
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
