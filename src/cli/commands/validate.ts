import { pickTasks, type TaskChoice } from "../../library/pick-tasks.ts";
import { validateTasks } from "../../library/validate/validate.ts";
import type { Grants } from "../../plan/grants.ts";
import type { RunEvent } from "../../run/services.ts";
import { EXIT } from "../exit-codes.ts";
import { interruptSignal } from "../interrupt.ts";
import { countOf } from "../output/quantities.ts";
import type { Format } from "../output/table.ts";
import { printableText } from "../output/text.ts";
import { renderValidation, summarizeValidation } from "../output/validation.ts";
import { showPreparation } from "../progress.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

interface ValidateFlags extends TaskChoice, Grants, SandboxFlags {
  concurrency?: number;
  format: Format;
}

export default async function validate({ format, ...flags }: ValidateFlags): Promise<number> {
  const request = { ...splitSandbox(flags), signal: interruptSignal() };
  const tasks = await pickTasks(".", flags);
  console.error(`Validating ${countOf(tasks.length, "task")}`);

  const started = new Set<string>();
  const onEvent = (event: RunEvent) => {
    showPreparation(event);
    if (event.type !== "unit" || started.has(event.unit.task.id)) return;
    console.error(printableText(`[${started.add(event.unit.task.id).size}/${tasks.length}] ${event.unit.task.id}`));
  };
  const reports = await validateTasks(tasks, { ...request, onEvent });
  if (request.signal.aborted) return EXIT.interrupted;

  process.stdout.write(renderValidation(reports, format));
  console.error(summarizeValidation(reports));
  return reports.some(({ findings }) => findings.length > 0) ? EXIT.gateFailed : EXIT.ok;
}
