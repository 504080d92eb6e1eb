import { filterByTags } from "../../catalog/filters.ts";
import { loadTasks } from "../../catalog/project.ts";
import { validateTasks } from "../../library/validate/validate.ts";
import { type Grants, splitGrants } from "../../plan/grants.ts";
import { defaultConcurrency } from "../../run/prepare/limits.ts";
import { auditedIfGranted } from "../../run/run-audit.ts";
import type { RunEvent } from "../../run/services.ts";
import { EXIT } from "../exit-codes.ts";
import { interruptSignal } from "../interrupt.ts";
import { countOf } from "../output/quantities.ts";
import type { Format } from "../output/table.ts";
import { printableText } from "../output/text.ts";
import { renderValidation, summarizeValidation } from "../output/validation.ts";
import { showPreparation } from "../progress.ts";
import { type SandboxFlags, splitSandbox } from "../sandbox-options.ts";

interface ValidateFlags extends Grants, SandboxFlags {
  tasks?: string[];
  where?: string[];
  concurrency?: number;
  format: Format;
}

export default async function validate(flags: ValidateFlags): Promise<number> {
  const {
    grants,
    sandbox,
    where = [],
    concurrency = defaultConcurrency(sandbox),
    format,
  } = splitGrants(splitSandbox(flags));
  const signal = interruptSignal();
  const { task: tasks } = filterByTags(where, { model: [], harness: [], task: await loadTasks(".", flags.tasks) });
  console.error(`Validating ${countOf(tasks.length, "task")}`);

  const started = new Set<string>();
  const onEvent = (event: RunEvent) => {
    showPreparation(event);
    if (event.type !== "unit" || started.has(event.unit.task.id)) return;
    console.error(printableText(`[${started.add(event.unit.task.id).size}/${tasks.length}] ${event.unit.task.id}`));
  };
  // A solution seldom needs the network that its task asks for, so none has to be granted.
  const sealed = grants.allowNetwork === undefined;
  const reports = await auditedIfGranted("validate", { grants, signal }, (audit) =>
    validateTasks(tasks, { sandbox, concurrency, signal, onEvent, audit, grants: { ...grants, sealed } }),
  );
  if (signal.aborted) return EXIT.interrupted;

  process.stdout.write(renderValidation(reports, format));
  console.error(summarizeValidation(reports));
  return reports.some(({ findings }) => findings.length > 0) ? EXIT.gateFailed : EXIT.ok;
}
