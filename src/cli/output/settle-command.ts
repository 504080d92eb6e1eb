import { quote } from "shlex";
import { SELF_REPORTED } from "../../catalog/harnesses/agent/self-reported.ts";
import { flagsOf } from "../../plan/grants.ts";
import type { PlanRecord } from "../../results/records.ts";

interface Settlement {
  /** Of the run that was undecided. */
  plan: PlanRecord;
  repeats: number;
  /** The names of all runs. */
  runs: readonly string[];
  /** As they were typed. */
  baseline: string;
  gate?: string;
  project?: string;
}

/** Leaves room for a suffix within a run's longest name. */
const MAX_STEM = 80;

/**
 * Runs the same matrix under a new name, and gates that. More repeats of the old run would keep the unlucky draws that
 * raised the doubt.
 */
export function settleCommand({ plan, repeats, runs, baseline, gate, project }: Settlement): string {
  const stem = `${[...plan.run].slice(0, MAX_STEM).join("")}-again`;
  let name = stem;
  for (let count = 2; runs.includes(name); count++) name = `${stem}-${count}`;

  const flag = (option: string, value?: string) => value && `${option} ${quote(value)}`;
  const list = (entries: { name: string }[]) => entries.map((entry) => entry.name).join();
  const matrix = ["matrix", flag("-C", project)];
  const judge = plan.selection?.judge;
  // From the plan's entries, since its filters are only those of the last start. One source may hold many tasks.
  const words = [
    ...matrix,
    `run --name ${quote(name)} --repeats ${repeats}`,
    flag("--models", list(plan.models.filter((model) => model.name !== SELF_REPORTED))),
    flag("--harnesses", list(plan.harnesses)),
    "--tasks",
    ...new Set(plan.tasks.map(({ source }) => quote(source))),
    flag("--where", `task=${list(plan.tasks)}`),
    judge === false ? "--no-judge" : flag("--judge", judge?.join()),
    ...flagsOf(plan.grants ?? {}),
    "&&",
    ...matrix,
    `compare ${quote(baseline)} ${quote(name)} --fail-on-regression`,
    flag("--gate", gate),
  ];
  return words.filter(Boolean).join(" ");
}
