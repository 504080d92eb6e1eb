import { type ExportedFile, fileName } from "../../results/exporter.ts";
import { attemptOf, type StoredUnit } from "../../results/stored-unit.ts";
import { InputError } from "../../support/errors.ts";
import { gaiaAnswerIn } from "./check.ts";

const TEST_TASKS = 301;

/** One submission for each pair and repeat, since the leaderboard takes one answer for each task. */
export default function* exportGaia(units: StoredUnit[], note: (text: string) => void): Iterable<ExportedFile> {
  const own = units.filter(({ entries }) => entries.task.format === "gaia");
  if (own.length === 0) throw new InputError("None of these units is a GAIA task. Choose a run with --where run=NAME.");
  for (const group of Map.groupBy(own, ({ model, harness, repeat }) => `${model}\n${harness}\n${repeat}`).values()) {
    const { model, harness, repeat, entries } = group[0] as StoredUnit;
    const replies = group.map((unit) => {
      const attempt = attemptOf(unit);
      return { task: unit.task, reply: attempt?.fault ? undefined : attempt?.agent?.answer };
    });
    const lines = replies.map(({ task, reply = "" }) =>
      JSON.stringify({ task_id: task, model_answer: gaiaAnswerIn(reply), reasoning_trace: reply }),
    );

    const name = fileName(entries.model.scripted ? `${model}-scripted` : model, harness, String(repeat));
    const unanswered = replies.filter(({ reply }) => reply === undefined).length;
    if (unanswered > 0) note(`${name}: ${unanswered} of its units have not run to the end, and have empty answers.`);
    if (lines.length !== TEST_TASKS) {
      note(`${name}: GAIA's leaderboard takes exactly the ${TEST_TASKS} test tasks, and this holds ${lines.length}.`);
    }
    yield { path: `${name}.jsonl`, content: `${lines.join("\n")}\n` };
  }
}
