import { topOf } from "../../catalog/tasks/tag-levels.ts";
import type { Tags } from "../../catalog/yaml/fields.ts";
import { type ExportedFile, fileName } from "../../results/exporter.ts";
import { gradeOf, type StoredUnit } from "../../results/stored-unit.ts";

const PAWBENCH_TASKS = 150;
const SLICED_TAGS = [
  "complexity",
  "environment",
  "scenario",
  "modality",
  "channel",
  "capability",
  "source",
  "category",
  "subcategory",
  "grading",
];

/** One leaderboard submission for each pair, over every selected task. As in PawBench, a missing score counts as 0. */
export default function* exportPawbench(units: StoredUnit[], note: (text: string) => void): Iterable<ExportedFile> {
  const tasks = new Map(units.map(({ task, entries }) => [task, entries.task.tags]));
  if (tasks.size !== PAWBENCH_TASKS) {
    note(`PawBench's leaderboard is over its ${PAWBENCH_TASKS} tasks, and these scores are over ${tasks.size}.`);
  }
  for (const pair of Map.groupBy(units, ({ model, harness }) => `${model}\n${harness}`).values()) {
    const submission = submissionOf(pair, tasks);
    const { run, model, harness, tasks_errored, tasks_missing } = submission;
    if (tasks_errored + tasks_missing > 0) {
      note(`${model} × ${harness}: counted as 0 are ${tasks_errored} in error and ${tasks_missing} missing.`);
    }
    const name = fileName(run, (pair[0] as StoredUnit).model, harness);
    yield { path: `${name}.json`, content: `${JSON.stringify(submission, null, 2)}\n` };
  }
}

function submissionOf(units: StoredUnit[], tasks: Map<string, Tags>) {
  const { run, model, harness, folder } = units.at(-1) as StoredUnit;
  const scripted = units.some(({ entries }) => entries.model.scripted);
  const byTask = Map.groupBy(units, ({ task }) => task);
  const results = [...tasks].map(([task, tags]) => {
    const repeats = byTask.get(task) ?? [];
    const has = (status: StoredUnit["status"]) => repeats.some((unit) => unit.status === status);
    const missing = !has("error") && (repeats.length === 0 || has("pending"));
    return { tags, score: meanOf(repeats.map(({ score }) => score ?? 0)), errored: has("error"), missing };
  });
  const meansBy = (valuesOf: (tags: Tags) => string[]) => {
    const scores = results.flatMap(({ tags, score }) =>
      [...new Set(valuesOf(tags))].map((value) => ({ value, score })),
    );
    const groups = [...Map.groupBy(scores, ({ value }) => value)];
    return Object.fromEntries(groups.map(([value, group]) => [value, rounded(group.map(({ score }) => score))]));
  };
  const sides = units.map(sidesOf);
  return {
    run,
    model: scripted ? `${model} (scripted)` : model,
    harness,
    overall: rounded(results.map(({ score }) => score)),
    automated: rounded(sides.flatMap(({ automated }) => automated)),
    judge: rounded(sides.flatMap(({ judge }) => judge)),
    tasks: tasks.size,
    tasks_total: tasks.size,
    tasks_errored: results.filter(({ errored }) => errored).length,
    tasks_missing: results.filter(({ missing }) => missing).length,
    missing_metadata: 0,
    updated: folder.readPlan()?.createdAt.slice(0, 10),
    ...(scripted && { scripted }),
    ...Object.fromEntries(SLICED_TAGS.map((tag) => [`by_${tag}`, meansBy((tags) => tags[tag] ?? [])])),
    by_scenario_top: meansBy((tags) => (tags.scenario ?? []).map(topOf)),
  };
}

/** The unit's score goes to the one side that graded it. With both, each gets the plain mean of its marks. */
function sidesOf(unit: StoredUnit): Record<"automated" | "judge", number[]> {
  const marks = gradeOf(unit)?.verdict?.marks.filter(({ weight }) => weight > 0) ?? [];
  const side = (judged: boolean) => {
    const own = marks.filter(({ kind }) => (kind === "judge") === judged).map(({ score }) => score);
    return own.length === 0 ? [] : [own.length === marks.length ? (unit.score ?? 0) : meanOf(own)];
  };
  return { automated: side(false), judge: side(true) };
}

function meanOf(scores: number[]): number {
  return scores.reduce((sum, score) => sum + score, 0) / (scores.length || 1);
}

/** Null for no scores, as when nothing was judged: 0 would say that all of them failed. */
function rounded(scores: number[]): number | null {
  return scores.length > 0 ? Number(meanOf(scores).toFixed(4)) : null;
}
